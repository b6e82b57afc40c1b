package atomicfile

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/half/half/internal/testkit/fixture"
)

func TestACopyAdmitsNobodyWhomAnACLKeepsOut(t *testing.T) {
	for _, c := range []struct {
		namedUser, group, others uint16
		want                     fs.FileMode
	}{
		{namedUser: 4, group: 0, others: 0, want: 0o600},
		{namedUser: 0, group: 4, others: 4, want: 0o600},
		{namedUser: 4, group: 4, others: 0, want: 0o640},
	} {
		acl := binary.LittleEndian.AppendUint32(nil, 2)
		// The entries are the owner, one named user, the group, the mask and the others.
		for _, entry := range [][2]uint16{{0x01, 6}, {0x02, c.namedUser}, {0x04, c.group}, {0x10, 4}, {0x20, c.others}} {
			acl = fixture.Must(binary.Append(acl, binary.LittleEndian, entry))
			acl = binary.LittleEndian.AppendUint32(acl, 54321)
		}
		path := t.TempDir() + "/file"
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		if err := unix.Setxattr(path, "system.posix_acl_access", acl, 0); err != nil {
			t.Skip("needs a file system with ACLs: ", err)
		}
		assert.Equal(t, c.want, AccessOf(path, fixture.Must(os.Stat(path))).mode)

		f := fixture.Must(Create(path, AnyFile))
		require.NoError(t, errors.Join(f.Close(), f.Commit()))
		assert.Equal(t, c.want, fixture.Must(os.Stat(path)).Mode().Perm())
	}
}
