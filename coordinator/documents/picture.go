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
	"os"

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

// Image returns a file as a picture that every provider accepts. That may be a smaller copy beside it.
func Image(ctx context.Context, path string) (*llm.Image, error) {
	mime, err := Picture(path)
	if err != nil {
		return nil, err
	}
	switch shrunk, err := Shrink(ctx, path, path+".jpg"); {
	case err != nil:
		return nil, err
	case shrunk:
		return &llm.Image{MIME: "image/jpeg", Path: path + ".jpg"}, nil
	}
	return &llm.Image{MIME: mime, Path: path}, nil
}

// Picture returns the type of a picture, going by its content. It decodes all of one that
// can go to a model as it is; of the others, which need Shrink, it checks the header.
func Picture(path string) (mime string, err error) {
	file, format, fit, err := openPicture(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if fit {
		if _, _, err := image.Decode(file); err != nil {
			return "", fmt.Errorf("the picture is damaged: %w", err)
		}
	}
	return "image/" + format, nil
}

// Shrink writes an upright JPEG copy to dst if the picture at src is over 1,568 pixels on a side
// or 3.5 MB, or is a GIF, which some providers refuse when it moves. It says whether it wrote one.
func Shrink(ctx context.Context, src, dst string) (wrote bool, err error) {
	file, _, fit, err := openPicture(src)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	if fit {
		return false, nil
	}
	data, err := inChild(ctx, jobPicture, file, 0)
	if err == nil {
		err = os.WriteFile(dst, data, 0o600)
	}
	return err == nil, err
}

// openPicture checks the header, and says whether the picture is fit to send as it is.
func openPicture(path string) (file *os.File, format string, fit bool, err error) {
	file, size, err := open(path)
	if err != nil {
		return nil, "", false, err
	}
	c, format, err := image.DecodeConfig(io.NewSectionReader(file, 0, maxFile))
	side := max(c.Width, c.Height)
	switch {
	case errors.Is(err, image.ErrFormat):
		err = ErrNoPicture
	case err != nil:
		err = fmt.Errorf("the picture is damaged: %w", err)
	case size > maxFile:
		err = errTooLarge
	case min(c.Width, c.Height) < 1 || side > maxLength || int64(c.Width)*int64(c.Height) > maxPixels:
		err = fmt.Errorf("the picture is %d by %d pixels, and paws takes up to 120 megapixels and 65,535 on a side", c.Width, c.Height)
	default:
		return file, format, side <= maxSide && size <= maxPictureBytes && format != "gif", nil
	}
	_ = file.Close()
	return nil, "", false, err
}

func scaledJPEG(data []byte) ([]byte, error) {
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the picture is damaged: %w", err)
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
