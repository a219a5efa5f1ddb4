package fakeslack

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// File is a file in a message.
type File struct {
	ID, Name, MIME string
	Body           []byte
	// URL replaces the address from which the file is served.
	URL string
	// Locked serves a sign-in page in its place: behind a redirect, or at once if Inline is set too.
	Locked, Inline bool

	length  int    // as announced for an upload
	channel string // where it is shared
}

// DiscardUploads forgets the files that were uploaded but not shared, as Slack does after a while.
func (s *Server) DiscardUploads() {
	s.mu.Change(func() {
		for id, f := range s.files {
			if f.channel == "" {
				delete(s.files, id)
			}
		}
	})
}

func (s *Server) store(f *File) {
	s.serial++
	f.ID = "F" + strconv.Itoa(s.serial)
	s.files[f.ID] = f
}

func (s *Server) encodeFile(f *File) object {
	out := object{"id": f.ID, "name": f.Name, "mimetype": f.MIME, "size": len(f.Body), "url_private_download": s.http.URL + "/files/" + f.ID}
	if f.URL != "" {
		out["url_private_download"] = f.URL
	}
	if f.channel != "" {
		out["shares"] = object{"private": object{f.channel: []object{{"team_id": "TFAKE"}}}}
	}
	return out
}

func (s *Server) fileInfo(args url.Values) object {
	f := s.files[args.Get("file")]
	if f == nil {
		return refuse("file_not_found")
	}
	return object{"file": s.encodeFile(f)}
}

func (s *Server) beginUpload(args url.Values) object {
	length, _ := strconv.Atoi(args.Get("length"))
	if length <= 0 || args.Get("filename") == "" {
		return refuse("invalid_arguments")
	}
	f := &File{Name: args.Get("filename"), length: length}
	s.store(f)
	return object{"file_id": f.ID, "upload_url": s.http.URL + "/files/" + f.ID}
}

// completeUpload works once for a file.
func (s *Server) completeUpload(args url.Values) object {
	var named []struct{ ID string }
	if json.Unmarshal([]byte(args.Get("files")), &named) != nil || len(named) != 1 {
		return refuse("invalid_arguments")
	}
	m := Message{Channel: args.Get("channel_id"), Thread: args.Get("thread_ts"), User: BotUser, Text: args.Get("initial_comment"), File: s.files[named[0].ID]}
	switch {
	case m.File == nil || m.File.channel != "" || len(m.File.Body) != m.File.length:
		return refuse("file_not_found")
	case s.channels[m.Channel] == nil:
		return refuse("channel_not_found")
	}
	s.add(m)
	return object{"files": []object{{"id": m.File.ID}}}
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	part, _, err := r.FormFile("file")
	var body []byte
	if err == nil {
		body, err = io.ReadAll(part)
	}
	s.mu.Change(func() {
		if f := s.files[r.PathValue("id")]; err == nil && f != nil && f.channel == "" {
			f.Body = body
		} else {
			http.Error(w, "bad upload", http.StatusBadRequest)
		}
	})
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	f := s.files[r.PathValue("id")]
	s.mu.Unlock()
	switch {
	case f == nil:
		http.NotFound(w, r)
	case f.Inline:
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Sign in</title>")
	case f.Locked || r.Header.Get("Authorization") != "Bearer "+BotToken:
		http.Redirect(w, r, "/?redir="+url.QueryEscape(r.URL.Path), http.StatusFound)
	default:
		w.Header().Set("Content-Type", f.MIME)
		_, _ = w.Write(f.Body)
	}
}
