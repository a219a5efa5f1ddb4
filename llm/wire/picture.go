package wire

import (
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"paws/llm"
)

// Notes stand in for an image that cannot be sent, as it would fail every later request.
const (
	MissingImage = "[An image was attached here, but it can no longer be read.]"
	UnfitImage   = "[An image was attached here, but this model does not take its size or format.]"
)

const maxImage = 20 << 20

var errUnfit = errors.New("an image must be a PNG, JPEG, GIF or WebP file of up to 20 MiB")

// Picture is an image that has been read.
type Picture struct {
	MIME string
	// URL is a data URL.
	URL string
}

// Base64 returns the image's data alone.
func (p Picture) Base64() string { return p.URL[strings.IndexByte(p.URL, ',')+1:] }

// Pictures reads images, and returns text with a note for each that cannot be sent.
func Pictures(text string, images []llm.Image) (string, []Picture) {
	var pictures []Picture
	notes := []string{text}
	for _, image := range images {
		switch picture, err := readPicture(image); {
		case err == nil:
			pictures = append(pictures, picture)
		case errors.Is(err, errUnfit):
			notes = append(notes, UnfitImage)
		default:
			notes = append(notes, MissingImage)
		}
	}
	return strings.Join(notes, "\n"), pictures
}

// readPicture trusts the content over the stated type, since providers refuse a mismatch.
func readPicture(image llm.Image) (Picture, error) {
	info, err := os.Stat(image.Path)
	if err != nil {
		return Picture{}, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxImage {
		return Picture{}, errUnfit
	}
	file, err := os.Open(image.Path)
	if err != nil {
		return Picture{}, err
	}
	defer func() { _ = file.Close() }()
	var head [16]byte
	n, _ := file.ReadAt(head[:], 0) // the copy below meets any real failure
	if found := http.DetectContentType(head[:n]); strings.HasPrefix(found, "image/") {
		image.MIME = found
	}
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MIME) {
		return Picture{}, errUnfit
	}
	var url strings.Builder
	prefix := "data:" + image.MIME + ";base64,"
	url.Grow(len(prefix) + base64.StdEncoding.EncodedLen(int(info.Size())))
	url.WriteString(prefix)
	encoder := base64.NewEncoder(base64.StdEncoding, &url)
	_, err = io.CopyN(encoder, file, info.Size())
	err = errors.Join(err, encoder.Close())
	return Picture{image.MIME, url.String()}, err
}
