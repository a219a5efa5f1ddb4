package documents

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	_ "image/png" // for image.Decode
	"io"
	"path/filepath"

	"github.com/google/renameio/v2"
	_ "golang.org/x/image/webp" // for image.Decode

	"paws/llm"
)

const (
	// Every provider takes a picture within these two, and none sees more in a larger one.
	maxSide         = 1568
	maxPictureBytes = 3_500_000
	// maxPixels is above a 108-megapixel camera's.
	maxPixels = 120_000_000
	maxLength = 65_535
)

// ErrNoPicture means that a file is no JPEG, PNG, GIF or WebP.
var ErrNoPicture = errors.New("the file is not a JPEG, PNG, GIF or WebP picture")

// Image returns a file as a picture that every provider accepts, going by its content. If it is over
// 1,568 pixels on a side or 3.5 MB, or is a GIF, which some providers refuse when it moves, that is
// an upright JPEG copy beside it.
func Image(ctx context.Context, path string) (*llm.Image, error) {
	file, size, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	c, format, err := image.DecodeConfig(io.NewSectionReader(file, 0, maxFile))
	switch side := max(c.Width, c.Height); {
	case errors.Is(err, image.ErrFormat):
		return nil, ErrNoPicture
	case err != nil:
		return nil, fmt.Errorf("the picture is damaged: %w", err)
	case size > maxFile:
		return nil, errTooLarge
	case min(c.Width, c.Height) < 1 || side > maxLength || int64(c.Width)*int64(c.Height) > maxPixels:
		return nil, fmt.Errorf("the picture is %d by %d pixels, and paws takes up to 120 megapixels and 65,535 on a side", c.Width, c.Height)
	case side <= maxSide && size <= maxPictureBytes && format != "gif":
		if _, err := inChild(ctx, jobCheck, file, 0); err != nil {
			return nil, err
		}
		return &llm.Image{MIME: "image/" + format, Path: path}, nil
	}
	data, err := inChild(ctx, jobScale, file, 0)
	if err == nil {
		// It is synced: cut short by a power failure, it would spoil every later request of its conversation.
		err = renameio.WriteFile(path+".jpg", data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return nil, err
	}
	return &llm.Image{MIME: "image/jpeg", Path: path + ".jpg"}, nil
}

// readPicture decodes all of a picture, and returns a scaled JPEG if one is wanted.
func readPicture(data []byte, scaled bool) ([]byte, error) {
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the picture is damaged: %w", err)
	}
	if !scaled {
		return nil, nil
	}
	var out bytes.Buffer
	err = jpeg.Encode(&out, scale(picture, orientation(data)), &jpeg.Options{Quality: 85})
	return out.Bytes(), err
}

// scale averages the pixels, on white, and turns the result upright. It works a row at a
// time, where x/image/draw would need hundreds of megabytes for a photo.
func scale(src image.Image, orientation int) *image.RGBA {
	bounds := src.Bounds()
	side := max(bounds.Dx(), bounds.Dy(), maxSide)
	width, height := max(bounds.Dx()*maxSide/side, 1), max(bounds.Dy()*maxSide/side, 1)
	out := image.NewRGBA(image.Rect(0, 0, width, height))
	if orientation >= 5 {
		out = image.NewRGBA(image.Rect(0, 0, height, width))
	}
	row, sums := image.NewRGBA(image.Rect(0, 0, bounds.Dx(), 1)), make([][4]int, width)
	for y := range height {
		clear(sums)
		for line := y * bounds.Dy() / height; line < (y+1)*bounds.Dy()/height; line++ {
			draw.Draw(row, row.Rect, src, bounds.Min.Add(image.Pt(0, line)), draw.Src)
			for x := range bounds.Dx() {
				pixel, sum := row.Pix[4*x:], &sums[x*width/bounds.Dx()]
				for c := range 3 {
					sum[c] += int(pixel[c]) + 255 - int(pixel[3])
				}
				sum[3]++
			}
		}
		for x, sum := range sums {
			to := upright(image.Pt(x, y), width, height, orientation)
			out.SetRGBA(to.X, to.Y, color.RGBA{uint8(sum[0] / sum[3]), uint8(sum[1] / sum[3]), uint8(sum[2] / sum[3]), 255}) //nolint:gosec // averages of bytes
		}
	}
	return out
}

// upright says where a stored pixel belongs, for an Exif orientation.
func upright(p image.Point, width, height, orientation int) image.Point {
	if orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 {
		p.X = width - 1 - p.X
	}
	if orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 {
		p.Y = height - 1 - p.Y
	}
	if orientation >= 5 {
		p.X, p.Y = p.Y, p.X
	}
	return p
}

// orientation reads how the camera was held from a JPEG's Exif, which the copy will lack.
func orientation(data []byte) int {
	const tag, entrySize = 0x0112, 12
	_, exif, _ := bytes.Cut(data[:min(len(data), 128<<10)], []byte("Exif\x00\x00"))
	if len(exif) < 8 || data[0] != 0xff {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	at := int64(order.Uint32(exif[4:]))
	if at+2 > int64(len(exif)) {
		return 1
	}
	entries := exif[at+2:]
	for n := order.Uint16(exif[at:]); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if value := order.Uint16(entries[8:]); order.Uint16(entries) == tag && value <= 8 {
			return int(value)
		}
	}
	return 1
}
