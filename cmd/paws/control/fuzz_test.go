package control

import (
	"bytes"
	"encoding/binary"
	"testing"
)

func FuzzFrame(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x0c{\"name\":\"a\"}rest"))
	f.Add([]byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		in := bytes.NewReader(data)
		if readFrame(in, new(request)) == nil && len(data)-in.Len() != 4+int(binary.BigEndian.Uint32(data)) {
			t.Errorf("%d bytes are left of %q", in.Len(), data)
		}
	})
}
