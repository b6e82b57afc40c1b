package atomicfile

import (
	"encoding/binary"
	"io/fs"

	"golang.org/x/sys/unix"
)

// withinACL returns the mode that admits nobody whom the file at path keeps out, on a copy that has no ACL.
//
// Under an ACL, a mode's bits for the group are only the most that any entry may give: the group itself may have
// less. And a user or group that an entry names may have less than everyone else.
func withinACL(path string, mode fs.FileMode) fs.FileMode {
	const name = "system.posix_acl_access"
	size, err := unix.Getxattr(path, name, nil)
	if err != nil || size == 0 {
		return mode
	}
	acl := make([]byte, size)
	size, err = unix.Getxattr(path, name, acl)
	if err != nil {
		return mode & ownerBits
	}
	// After a version of four bytes, each entry is a tag and permissions of two bytes each, and an id of four.
	const headerLen, entryLen = 4, 8
	const namedUser, owningGroup, namedGroup = 0x02, 0x04, 0x08
	mask := mode >> 3 & otherBits
	for at := headerLen; at+entryLen <= size; at += entryLen {
		allowed := fs.FileMode(binary.LittleEndian.Uint16(acl[at+2:])) & mask
		switch binary.LittleEndian.Uint16(acl[at:]) {
		case owningGroup:
			mode &= ownerBits | allowed<<3 | otherBits
		case namedUser, namedGroup:
			mode &= ownerBits | allowed<<3 | allowed
		}
	}
	return mode
}
