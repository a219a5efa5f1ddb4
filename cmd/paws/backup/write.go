package backup

import (
	"archive/zip"
	"compress/flate"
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
	"syscall"
	"time"

	"paws/internal/database"
)

// Written says what Write has done.
type Written struct {
	Manifest
	Size int64
	// LeftOut names each thing that could not be archived, and why.
	LeftOut []string
}

// Write archives an installation, which may be running. It replaces a file only if told to.
func Write(ctx context.Context, in Installation, file, version string, replace bool) (_ Written, err error) {
	if err := checkTarget(in, file, replace); err != nil {
		return Written{}, err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(file), ".paws-backup-")
	if err != nil {
		return Written{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	out, err := os.OpenFile(filepath.Join(scratch, "archive"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return Written{}, err
	}
	defer out.Close()
	w := newWriter(ctx, in, out)
	w.Version = version
	if err := w.installation(scratch); err != nil {
		return Written{}, err
	}
	if w.Size, err = out.Seek(0, io.SeekCurrent); err != nil {
		return Written{}, err
	}
	if err := out.Sync(); err != nil {
		return Written{}, err
	}
	// Again, since a file may have appeared meanwhile.
	if err := checkTarget(in, file, replace); err != nil {
		return Written{}, err
	}
	if err := os.Rename(out.Name(), file); err != nil {
		return Written{}, err
	}
	return w.Written, syncFolder(filepath.Dir(file))
}

func checkTarget(in Installation, file string, replace bool) error {
	data, err := filepath.EvalSymlinks(in.DataDir)
	if err != nil || !in.SharedDatabase && !exists(filepath.Join(data, mainDatabase)) {
		return fmt.Errorf("%s holds no data of paws; check data_dir, or name the config with --config", in.DataDir)
	}
	folder, err := filepath.Abs(filepath.Dir(file))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return fmt.Errorf("the backup's folder: %w", err)
	}
	if below, err := filepath.Rel(data, folder); err == nil && filepath.IsLocal(below) {
		return errors.New("a backup inside the data folder would be lost with it; name a file elsewhere")
	}
	switch info, err := os.Lstat(file); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name a new one, such as paws-backup.zip", file)
	case !replace:
		return fmt.Errorf("%s exists; name another file, or replace it with --force", file)
	}
	return nil
}

type writer struct {
	Written
	ctx     context.Context
	in      Installation
	archive *zip.Writer
	// top is the folder that is being archived.
	top *os.Root
}

func newWriter(ctx context.Context, in Installation, out io.Writer) *writer {
	w := &writer{ctx: ctx, in: in, archive: zip.NewWriter(out)}
	w.Manifest = Manifest{
		Format: format, Created: time.Now().UTC(), DataDir: in.DataDir, SharedDatabase: in.SharedDatabase, Entries: map[string]Entry{},
	}
	quick, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	w.archive.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) {
		quick.Reset(to)
		return quick, nil
	})
	return w
}

// installation takes the databases first, so that the files which they name are there.
func (w *writer) installation(scratch string) error {
	for _, name := range databases() {
		if source := filepath.Join(w.in.DataDir, name); exists(source) && (name != mainDatabase || !w.SharedDatabase) {
			if err := database.Snapshot(w.ctx, source, filepath.Join(scratch, name)); err != nil {
				return fmt.Errorf("copy %s: %w", source, err)
			}
		}
	}
	if err := w.tree(scratch, dataFolder, func(name string) bool { return slices.Contains(databases(), name) }); err != nil {
		return err
	}
	if err := w.tree(w.in.DataDir, dataFolder, func(name string) bool { return !transient(name) }); err != nil {
		return err
	}
	if folder := w.in.configDir(); folder != "" && exists(filepath.Join(folder, persona)) {
		if err := w.tree(folder, configFolder, func(name string) bool { return name == persona }); err != nil {
			return err
		}
	}
	out, err := w.archive.CreateHeader(&zip.FileHeader{Name: manifestName, Method: zip.Deflate, Modified: w.Created})
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(out).Encode(w.Manifest), w.archive.Close())
}

// configDir returns the config's folder, or "" if it has none of its own.
func (in Installation) configDir() string {
	if len(in.ConfigFiles) == 0 || filepath.Dir(in.ConfigFiles[0]) == in.DataDir {
		return ""
	}
	return filepath.Dir(in.ConfigFiles[0])
}

func (w *writer) tree(folder, as string, wanted func(name string) bool) (err error) {
	if w.top, err = os.OpenRoot(folder); err != nil {
		return err
	}
	defer w.top.Close()
	children, err := fs.ReadDir(w.top.FS(), ".")
	if err != nil {
		return err
	}
	return w.each(w.top, as, slices.DeleteFunc(children, func(child fs.DirEntry) bool { return !wanted(child.Name()) }))
}

func (w *writer) each(folder *os.Root, as string, children []fs.DirEntry) (err error) {
	for _, child := range children {
		name := path.Join(as, child.Name())
		switch kind := child.Type(); {
		case slices.Contains(w.in.ConfigFiles, filepath.Join(w.top.Name(), below(name))):
		case kind.IsDir():
			err = w.folder(folder, name)
		case kind == fs.ModeSymlink:
			err = w.link(folder, name)
		case kind.IsRegular(): // a socket or a pipe holds nothing
			err = w.file(folder, name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// below takes the archive's folder off an entry's name.
func below(name string) string {
	_, rest, _ := strings.Cut(name, "/")
	return rest
}

// leaveOut notes what a chat's tools may have caused, so that no chat can make a backup fail.
func (w *writer) leaveOut(name string, cause error) error {
	if failure, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = failure.Err
	}
	text := fmt.Sprintf("%q: %v", filepath.Join(w.top.Name(), below(name)), cause)
	switch {
	case errors.Is(cause, fs.ErrNotExist): // deleted meanwhile
	case inWorkspace(name) || errors.Is(cause, errOutside):
		w.LeftOut = append(w.LeftOut, text)
	default:
		return errors.New("read " + text)
	}
	return nil
}

// folder opens each level as a root of its own, so a link that is swapped in meanwhile leads nowhere else.
func (w *writer) folder(parent *os.Root, name string) error {
	if strings.Count(name, "/") >= maxDepth {
		return w.leaveOut(name, fmt.Errorf("it lies more than %d folders deep", maxDepth))
	}
	folder, err := parent.OpenRoot(path.Base(name))
	if err != nil {
		return w.leaveOut(name, err)
	}
	defer folder.Close()
	info, err := folder.Stat(".")
	if err != nil {
		return w.leaveOut(name, err)
	}
	children, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return w.leaveOut(name, err)
	}
	if err := w.add(name, info.Mode(), info.ModTime(), strings.NewReader("")); err != nil {
		return err
	}
	return w.each(folder, name, children)
}

var errOutside = errors.New("it is a link to something outside the data folder, so back up its target yourself")

func (w *writer) link(parent *os.Root, name string) error {
	target, err := parent.Readlink(path.Base(name))
	if err != nil {
		return w.leaveOut(name, err)
	}
	if path.Dir(name) == configFolder || !inWorkspace(name) && leadsOut(w.top, below(name), target) {
		return w.leaveOut(name, errOutside)
	}
	return w.add(name, fs.ModeSymlink|fs.ModePerm, w.Created, strings.NewReader(target))
}

func (w *writer) file(parent *os.Root, name string) error {
	file, err := parent.OpenFile(path.Base(name), os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return w.leaveOut(name, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return w.add(name, info.Mode(), info.ModTime(), io.LimitReader(file, info.Size())) // it may never stop growing
}

func (w *writer) add(name string, mode fs.FileMode, modified time.Time, content io.Reader) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: modified}
	mode &= fs.ModeType | fs.ModePerm
	if header.SetMode(mode); mode.IsDir() {
		header.Name += "/"
	}
	out, err := w.archive.CreateHeader(header)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(out, sum), interruptible{w.ctx, content}); err != nil {
		return fmt.Errorf("archive %q: %w", name, err)
	}
	w.Entries[escape(name)] = Entry{mode, hex.EncodeToString(sum.Sum(nil))}
	return nil
}
