package backup

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"paws/internal/database"
)

// ErrDamaged is wrapped by the error for a file that is not a sound archive.
var ErrDamaged = errors.New("the file is damaged, or is no backup of paws")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// archive is a zip file whose list of entries has been checked.
type archive struct {
	Manifest
	files []*zip.File
	// need is the space that the entries take. The zip reader holds each to its stated size.
	need uint64
}

func openArchive(file *os.File) (*archive, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; name the file that \"paws backup\" wrote", file.Name())
	}
	reader, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, damaged("%v", err)
	}
	at := slices.IndexFunc(reader.File, func(f *zip.File) bool { return f.Name == manifestName })
	if at < 0 {
		return nil, damaged("it has no manifest")
	}
	a := &archive{files: slices.Concat(reader.File[:at], reader.File[at+1:])}
	if err := a.readManifest(reader.File[at]); err != nil {
		return nil, err
	}
	return a, a.checkEntries(uint64(info.Size()))
}

func (a *archive) readManifest(f *zip.File) error {
	limit := int64(64 << 10)
	for _, f := range a.files {
		limit += 6*int64(len(f.Name)) + 128
	}
	content, err := f.Open()
	if err != nil {
		return damaged("the manifest: %v", err)
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, limit))
	if err == nil {
		err = json.Unmarshal(text, &a.Manifest)
	}
	switch {
	case a.Format > format:
		return errors.New("the backup is from a newer version of paws; upgrade paws first")
	case err != nil:
		return damaged("the manifest: %v", err)
	case a.Format != format || !a.SharedDatabase && !a.Entries[dataFolder+"/"+mainDatabase].isFile():
		return damaged("its manifest names no database")
	}
	return nil
}

func (e Entry) isFile() bool { return e.SHA256 != "" && e.Mode.IsRegular() }

func nameOf(f *zip.File) string { return strings.TrimSuffix(f.Name, "/") }

// checkEntries requires that each entry lies in a folder that came before it, so none is written through a link.
func (a *archive) checkEntries(size uint64) error {
	const maxRatio, block = 1100, 4096 // deflate cannot do better
	seen := map[string]fs.FileMode{dataFolder: fs.ModeDir, configFolder: fs.ModeDir}
	for _, f := range a.files {
		name, kind := nameOf(f), f.Mode().Type()
		entry, listed := a.Entries[escape(name)]
		_, twice := seen[name]
		switch {
		case path.Clean(name) != name || !filepath.IsLocal(name) || !seen[path.Dir(name)].IsDir():
			return damaged("%q leads out of its folder", name)
		case twice || !listed || entry.Mode != f.Mode():
			return damaged("%q is not as the manifest has it", name)
		case !restorable(name, kind):
			return damaged("%q does not belong in a backup", name)
		case f.CompressedSize64 > size || f.UncompressedSize64/maxRatio > f.CompressedSize64 || kind != 0 && f.UncompressedSize64 > maxLink:
			return damaged("%q states an impossible size", name)
		}
		seen[name] = kind
		size -= f.CompressedSize64 // so entries cannot share their content
		a.need += f.UncompressedSize64 + block
	}
	if missing := len(a.Entries) - len(a.files); missing != 0 {
		return damaged("%d of the manifest's entries are missing", missing)
	}
	return nil
}

func restorable(name string, kind fs.FileMode) bool {
	switch folder, base := path.Split(name); {
	case kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink, strings.Count(name, "/") > maxDepth:
		return false
	case folder == configFolder+"/":
		return base == persona && kind == 0
	case folder == dataFolder+"/":
		return !transient(base) || slices.Contains(databases(), base) && kind == 0
	}
	return true
}

// unpack writes the entries into an empty folder, and checks them.
func (a *archive) unpack(ctx context.Context, into string) error {
	roots := map[string]*os.Root{}
	for _, name := range []string{dataFolder, configFolder} {
		if err := os.Mkdir(filepath.Join(into, name), 0o700); err != nil {
			return err
		}
		root, err := os.OpenRoot(filepath.Join(into, name))
		if err != nil {
			return err
		}
		defer root.Close()
		roots[name] = root
	}
	rootOf := func(f *zip.File) *os.Root {
		top, _, _ := strings.Cut(f.Name, "/")
		return roots[top]
	}
	for _, f := range a.files {
		if err := a.unpackEntry(ctx, rootOf(f), f); err != nil {
			return err
		}
	}
	for _, f := range a.files { // only now, since one link may lead through another
		if f.Mode().Type() == fs.ModeSymlink && !inWorkspace(f.Name) {
			if target, err := rootOf(f).Readlink(below(f.Name)); err != nil || leadsOut(rootOf(f), below(f.Name), target) {
				return damaged("the link %q leads out of its folder", f.Name)
			}
		}
	}
	for _, name := range databases() {
		if a.Has(name) {
			if err := database.Verify(ctx, filepath.Join(into, dataFolder, name)); err != nil {
				return errors.Join(ctx.Err(), damaged("%s: %v", name, err))
			}
		}
	}
	return nil
}

func (a *archive) unpackEntry(ctx context.Context, root *os.Root, f *zip.File) error {
	name := below(nameOf(f))
	if f.Mode().IsDir() {
		return root.Mkdir(name, f.Mode().Perm()|0o700)
	}
	if f.Mode().Type() == fs.ModeSymlink {
		var target strings.Builder
		if err := a.copy(ctx, &target, f); err != nil {
			return err
		}
		return root.Symlink(target.String(), name)
	}
	out, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, f.Mode().Perm())
	if err != nil {
		return err
	}
	if err := errors.Join(a.copy(ctx, out, f), out.Close()); err != nil {
		return err
	}
	return root.Chtimes(name, f.Modified, f.Modified)
}

func (a *archive) copy(ctx context.Context, to io.Writer, f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return damaged("%q: %v", f.Name, err)
	}
	defer content.Close()
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(to, sum), interruptible{ctx, content})
	switch _, ofDisk := errors.AsType[*fs.PathError](err); {
	case ofDisk || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case err != nil:
		return damaged("%q: %v", f.Name, err)
	case hex.EncodeToString(sum.Sum(nil)) != a.Entries[escape(f.Name)].SHA256:
		return damaged("%q does not match its checksum", f.Name)
	}
	return nil
}
