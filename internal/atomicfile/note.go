package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/half/half/internal/ospath"
)

const (
	noteName     = "half-unfinished.txt"
	backupPrefix = "half-old-"
	hostPrefix   = "Written on the host "
	noteHeading  = `A model was being replaced here. To get the old one back, move everything in the
folder named first into this one, then delete the other files named, and this note.
`
)

// A note is the file by which a journal can be undone. Its first line names the
// writer's host. While renames are under way, it goes on to name the folder that
// takes the old files, and the new files that replace none.
type note struct {
	dir    string
	host   string // "" if the note does not say
	backup string // "" if no renames are under way
	added  []string
}

func thisHost() string {
	name, _ := os.Hostname() // Without one, the note names no host.
	return name
}

func (n *note) path(name string) string { return ospath.Join(n.dir, name) }

func (n *note) firstLine() string { return hostPrefix + n.host + "\n" }

func (n *note) laterLines() []byte {
	text := fmt.Appendf([]byte(noteHeading), "%q\n", n.backup)
	for _, name := range n.added {
		text = fmt.Appendf(text, "%q\n", name)
	}
	return text
}

// readNote returns nil if dir has none. It drops names that lead out of dir.
func readNote(dir string) *note {
	n := &note{dir: dir}
	stat, err := os.Lstat(n.path(noteName))
	if err != nil || !stat.Mode().IsRegular() {
		return nil
	}
	text, _ := os.ReadFile(n.path(noteName)) // One that cannot be read says nothing.
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		name, err := strconv.Unquote(line)
		switch {
		case strings.HasPrefix(line, hostPrefix):
			n.host = line[len(hostPrefix):]
		case err != nil || !filepath.IsLocal(name) || ospath.LeadsThroughLink(dir, name):
		case n.backup != "":
			n.added = append(n.added, name)
		case IsBackup(name) && !ospath.IsLink(n.path(name)):
			n.backup = name
		}
	}
	return n
}

func (n *note) unfinished() error {
	return fmt.Errorf("the model in %s is partly replaced; unless a run is still at it, get the old one back by "+
		"moving everything in %s into %[1]s, and deleting %[3]s and the files that it lists",
		n.dir, n.path(n.backup), n.path(noteName))
}

// IsOurs reports whether a name is a temporary file, a note, or a folder of old files.
func IsOurs(name string) bool { return IsTemporary(name) || name == noteName || IsBackup(name) }

// IsTemporary reports whether a name is that of a file which is still being written, or whose writer was killed.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".half-") && strings.HasSuffix(name, ".tmp")
}

// backupName has the letters and digits of rand.Text, so that a user's half-old-results is not taken for one.
var backupName = regexp.MustCompile(`^` + backupPrefix + `[A-Z2-7]{1,8}$`)

// IsBackup reports whether a name is that of a folder of old files.
func IsBackup(name string) bool { return backupName.MatchString(name) }

// CheckFinished says how to get the old files back, if a Set has replaced only some of dir's.
func CheckFinished(dir string) error {
	if n := readNote(dir); n != nil && n.backup != "" {
		return n.unfinished()
	}
	return nil
}

// Recover clears up after a program that is known to have died. It puts old files
// back only if mayUndo, and otherwise fails as CheckFinished does.
func Recover(dir string, mayUndo bool) error {
	if !ospath.Exists(ospath.Join(dir, noteName)) {
		return nil
	}
	unlock, isLocked := lockFolder(dir, true)
	defer unlock()
	n := readNote(dir)
	if n == nil {
		return nil
	}
	// On NFS a folder's lock is local, and so shows nothing of a writer on another host.
	isDead := isLocked && (n.host == "" || n.host == thisHost())
	var err error
	switch {
	case n.backup != "" && isDead && mayUndo:
		err = n.undo()
	case n.backup != "":
		return n.unfinished()
	case isDead:
		err = n.removeBackups()
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return removeIfThere(n.path(noteName))
}

// removeBackups is for a writer that died after the new files stood.
func (n *note) removeBackups() error {
	entries, err := os.ReadDir(n.dir)
	for _, entry := range entries {
		if err == nil && entry.IsDir() && IsBackup(entry.Name()) {
			err = os.RemoveAll(n.path(entry.Name()))
		}
	}
	return err
}

func removeIfThere(path string) error {
	if err := os.Remove(path); err != nil && ospath.Exists(path) {
		return err
	}
	return nil
}
