package discord

import (
	"bytes"
	"io"
	"os"

	"github.com/bwmarrin/discordgo"

	"paws/bridges"
)

// maxUpload is what the most boosted server takes.
const maxUpload = 100 << 20

// upload is a file that is streamed from disk. discordgo would hold it in memory, several times over.
type upload struct {
	*bridges.File
	content *os.File
	size    int64
}

func openUpload(f *bridges.File) (*upload, error) {
	info, err := os.Stat(f.Path)
	if err != nil {
		return nil, refuse("read the file to send: %w", err)
	}
	if info.Size() > maxUpload {
		return nil, refuse("the file is too large for Discord, whose limit is 10 MiB unless the server is boosted")
	}
	content, err := os.Open(f.Path)
	if err != nil {
		return nil, refuse("read the file to send: %w", err)
	}
	return &upload{f, content, info.Size()}, nil
}

// empty is the file without its content.
func (u *upload) empty() *discordgo.File {
	return &discordgo.File{Name: u.Name, ContentType: u.MIME, Reader: new(bytes.Reader)}
}

// into puts the content into a multipart form whose last part is the empty file. With no upload it does nothing.
func (u *upload) into(form []byte) discordgo.RequestOption {
	return func(c *discordgo.RequestConfig) {
		if u == nil {
			return
		}
		end := bytes.LastIndex(form, []byte("\r\n--")) // the closing boundary
		open := func() io.ReadCloser {
			return io.NopCloser(io.MultiReader(bytes.NewReader(form[:end]), io.NewSectionReader(u.content, 0, u.size), bytes.NewReader(form[end:])))
		}
		c.Request.Body, c.Request.ContentLength = open(), int64(len(form))+u.size
		c.Request.GetBody = func() (io.ReadCloser, error) { return open(), nil }
	}
}
