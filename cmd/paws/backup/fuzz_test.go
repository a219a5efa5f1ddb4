package backup

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// FuzzArchive builds the zip file itself, since damaged bytes would only exercise the library's checksums.
func FuzzArchive(f *testing.F) {
	f.Add(`{}`, "data/a")
	f.Add(`{"format":2}`, "data/../../a")
	path := filepath.Join(f.TempDir(), "backup.zip")
	f.Fuzz(func(t *testing.T, fields, name string) {
		entry := Entry{Mode: 0o600, SHA256: "00"}
		m := Manifest{Format: format, Entries: map[string]Entry{escape(name): entry, "data/paws.db": entry}}
		_ = json.Unmarshal([]byte(fields), &m) // whatever fits replaces the sound values
		manifest, _ := json.Marshal(m)
		var data bytes.Buffer
		w := zip.NewWriter(&data)
		for _, path := range []string{name, "data/paws.db", manifestName} {
			header := zip.FileHeader{Name: path}
			header.SetMode(entry.Mode)
			if out, err := w.CreateHeader(&header); err == nil {
				_, _ = out.Write(manifest) // a folder takes none
			}
		}
		must(t, w.Close())
		must(t, os.WriteFile(path, data.Bytes(), 0o600))
		file, err := os.Open(path)
		must(t, err)
		defer file.Close()
		if _, err := openArchive(file); err == nil && !filepath.IsLocal(name) || err != nil && fields == "{}" && name == "data/a" {
			t.Errorf("%q gave %v", name, err)
		}
	})
}
