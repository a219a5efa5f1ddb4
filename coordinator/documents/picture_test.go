package documents

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"strings"
	"testing"
	"time"

	"paws/llm"
)

// encoded makes a clear picture whose top left quarter is black.
func encoded(format string, width, height int) string {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	if format != "png" {
		draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)
	}
	draw.Draw(picture, image.Rect(0, 0, width/2, height/2), image.Black, image.Point{}, draw.Src)
	var out bytes.Buffer
	switch format {
	case "png":
		_ = png.Encode(&out, picture)
	case "gif":
		_ = gif.Encode(&out, picture, nil)
	default:
		_ = jpeg.Encode(&out, picture, nil)
	}
	return out.String()
}

func TestPicture(t *testing.T) {
	t.Parallel()
	const onePixel = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	for format, file := range map[string]string{"png": encoded("png", 9, 9), "gif": encoded("gif", 9, 9), "jpeg": encoded("jpeg", 9, 9), "webp": onePixel} {
		path := saved(t, file)
		want := llm.Image{MIME: "image/" + format, Path: path}
		if format == "gif" {
			want = llm.Image{MIME: "image/jpeg", Path: path + ".jpg"}
		}
		if got, err := Image(t.Context(), path); err != nil || got.MIME != want.MIME || got.Path != want.Path {
			t.Errorf("%s: got %v, %v", format, got, err)
		}
	}
	if _, err := Image(t.Context(), saved(t, "<html>")); !errors.Is(err, ErrNoPicture) {
		t.Errorf("a page gave %v", err)
	}
	for file, want := range map[string]string{
		encoded("png", 99, 99)[:80]: "damaged", encoded("png", 2000, 99)[:80]: "damaged", "GIF89a\xff\xff\xff\xff\x00\x00\x00": "65535 by 65535",
	} {
		if _, err := Image(t.Context(), saved(t, file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShrink(t *testing.T) {
	t.Parallel()
	turned := func(orientation string) string {
		return "\xff\xd8\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" +
			orientation + "\x00\x00\x00\x00\x00\x00" + encoded("jpeg", 3136, 200)[2:]
	}
	for name, c := range map[string]struct {
		file        string
		size, black image.Point
	}{
		"wide and clear": {encoded("png", 3136, 200), image.Pt(1568, 100), image.Pt(0, 0)},
		"heavy":          {encoded("png", 40, 40) + strings.Repeat(" ", maxPictureBytes), image.Pt(40, 40), image.Pt(0, 0)},
		"upside down":    {turned("\x03"), image.Pt(1568, 100), image.Pt(1567, 99)},
		"turned right":   {turned("\x06"), image.Pt(100, 1568), image.Pt(99, 0)},
		"turned left":    {turned("\x08"), image.Pt(100, 1568), image.Pt(0, 1567)},
	} {
		copied, err := Image(t.Context(), saved(t, c.file))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		data, _ := os.ReadFile(copied.Path)
		got, err := jpeg.Decode(bytes.NewReader(data))
		if err != nil || got.Bounds().Size() != c.size {
			t.Fatalf("%s: wrong size, or %v", name, err)
		}
		for _, corner := range []image.Point{{0, 0}, {c.size.X - 1, 0}, {0, c.size.Y - 1}, c.size.Sub(image.Pt(1, 1))} {
			if gray, _ := color.GrayModel.Convert(got.At(corner.X, corner.Y)).(color.Gray); (gray.Y < 128) != (corner == c.black) {
				t.Errorf("%s: the corner %v is %v", name, corner, gray)
			}
		}
	}
}

// A progressive JPEG may have any number of scans, and a few bytes make the decoder visit every block again.
func TestASmallPictureCannotHoldItsCaller(t *testing.T) {
	t.Parallel()
	const (
		frame = "\xff\xc2\x00\x0b\x08\x06\x20\x06\x20\x01\x01\x11\x00" // 1,568 pixels square
		scan  = "\xff\xda\x00\x08\x01\x01\x00\x01\x3f\x00" + "\x00\x00\x00\x00\x00\x07"
	)
	table := "\xff\xc4\x00\x14\x10\x01" + strings.Repeat("\x00", 15) + "\xe0" // its one code skips 16,384 blocks
	path := saved(t, "\xff\xd8"+frame+table+strings.Repeat(scan, 200_000)+"\xff\xd9")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, err := Image(ctx, path); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
