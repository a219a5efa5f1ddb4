package wire

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"strconv"
	"strings"

	"paws/llm"
)

// Count is a token counter in a provider's JSON. Anything but a whole number leaves it
// unreported, where a plain *int64 would become zero.
type Count struct{ N *int64 }

// UnmarshalJSON implements json.Unmarshaler.
func (c *Count) UnmarshalJSON(data []byte) error {
	if n, err := strconv.ParseFloat(string(data), 64); err == nil && n >= 0 && n < 1<<53 && n == math.Trunc(n) {
		c.N = new(int64(n))
	}
	return nil
}

// Amount is money in a provider's JSON, digit for digit. Anything but a number leaves it empty.
type Amount json.Number

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && '0' <= data[0] && data[0] <= '9' {
		*a = Amount(data)
	}
	return nil
}

// MissingImage stands in for an image that cannot be read, so that the conversation goes on.
const MissingImage = "[An image was attached here, but it can no longer be read.]"

const maxImage = 20 << 20

// dataURL returns an image's file as a data URL.
func dataURL(image llm.Image) (string, error) {
	info, err := os.Stat(image.Path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxImage {
		return "", errors.New("an image must be a file of up to 20 MiB")
	}
	file, err := os.Open(image.Path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	var url strings.Builder
	prefix := "data:" + image.MIME + ";base64,"
	url.Grow(len(prefix) + base64.StdEncoding.EncodedLen(int(info.Size())))
	url.WriteString(prefix)
	encoder := base64.NewEncoder(base64.StdEncoding, &url)
	_, err = io.CopyN(encoder, file, info.Size())
	err = errors.Join(err, encoder.Close())
	return url.String(), err
}
