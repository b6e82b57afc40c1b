//go:build unix

package interop

import (
	"database/sql"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

// startPostgres runs a server of the test's own, on a socket in its folder.
func startPostgres(t *testing.T) *sql.DB {
	programs := os.Getenv("HALF_POSTGRES")
	if programs == "" {
		t.Skip("HALF_POSTGRES must name the bin folder of a PostgreSQL with pgvector: `make test-interop` installs one")
	}
	folder, err := os.MkdirTemp("", "half") // t.TempDir's parent is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	var attributes syscall.SysProcAttr
	if os.Getuid() == 0 { // as which it will not run
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(folder, nobody, nobody))
	}
	control := func(args ...string) {
		cmd := exec.Command(filepath.Join(programs, "pg_ctl"), append(args, "-D", folder)...)
		cmd.SysProcAttr, cmd.Dir = &attributes, folder
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	control("init", "-o", "--username=half --no-sync")
	control("start", "-l", "log", "-o", "-h '' -k "+folder)
	t.Cleanup(func() { control("stop", "-m", "immediate") })
	db, err := sql.Open("pgx", "user=half dbname=postgres port=5432 host="+folder)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	_, err = db.Exec(`CREATE EXTENSION vector; CREATE TABLE items (score real, embedding halfvec)`)
	require.NoError(t, err)
	return db
}

func TestSQL(t *testing.T) {
	db := startPostgres(t)
	t.Run("real", func(t *testing.T) {
		_, err := db.Exec(`INSERT INTO items (score) VALUES ($1)`, half.BF16FromFloat32(4096))
		require.NoError(t, err)
		var score half.BF16
		err = db.QueryRow(`SELECT score FROM items WHERE score = 4096`).Scan(&score)
		require.NoError(t, err)
		assert.Equal(t, float32(4096), score.Float32())

		var missing sql.Null[half.BF16]
		require.NoError(t, db.QueryRow(`SELECT NULL::real`).Scan(&missing))
		assert.False(t, missing.Valid)
	})

	// Every finite Half, in vectors shorter than pgvector's limit.
	for start := 0; start < 1<<16; start += 1 << 13 {
		var values []half.Half
		for bits := range 1 << 13 {
			if h := half.FromBits(uint16(start + bits)); h.IsFinite() {
				values = append(values, h)
			}
		}
		_, err := db.Exec(`TRUNCATE items`)
		require.NoError(t, err)

		text, err := json.Marshal(values)
		require.NoError(t, err)
		_, err = db.Exec(`INSERT INTO items (embedding) VALUES ($1)`, string(text))
		require.NoError(t, err)

		var loaded []half.Half
		err = db.QueryRow(`SELECT embedding FROM items`).Scan(&text)
		require.NoError(t, err)
		err = json.Unmarshal(text, &loaded)
		require.NoError(t, err)
		assert.True(t, slices.Equal(values, loaded), "from %#x", start)
	}
}
