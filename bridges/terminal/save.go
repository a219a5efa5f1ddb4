package terminal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"paws/bridges"
)

// save copies a file that paws sent, whose own copy will be deleted, and returns where
// it is. If dir takes no file, the folder for temporary files does.
func save(file *bridges.File, dir string) (string, error) {
	path, err := saveIn(file, dir)
	if err != nil {
		if path, spare := saveIn(file, os.TempDir()); spare == nil {
			return path, nil
		}
	}
	return path, err
}

func saveIn(file *bridges.File, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	src, err := os.Open(file.Path)
	if err != nil {
		return "", err
	}
	defer func() { _ = src.Close() }()
	dst, err := createUnused(dir, file.Name)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(dst, src)
	if err = errors.Join(err, dst.Sync(), dst.Close()); err != nil {
		return "", errors.Join(err, os.Remove(dst.Name()))
	}
	return dst.Name(), nil
}

// createUnused replaces no file. The model chooses the name, so a prefix keeps it from
// being one that programs obey, such as Makefile or .envrc, and it needs no quoting in a shell.
func createUnused(dir, name string) (*os.File, error) {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, filepath.Base(name))
	ext := filepath.Ext(name)
	stem := fmt.Sprintf("paws-%.48s", strings.TrimSuffix(name, ext))
	for n, number := 2, ""; ; n, number = n+1, fmt.Sprint("-", n) {
		file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%s%s%.12s", stem, number, ext)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
