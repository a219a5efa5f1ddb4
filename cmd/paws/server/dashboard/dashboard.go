// Package dashboard is the operator's view in a browser, and the probes and metrics for machines.
//
// The page and its scripts hold no data, and are open. All data is behind the port's key,
// which the page sends in a header: there is no cookie that another site could ride on.
// Every answer is bounded, and nothing runs between requests.
package dashboard

import (
	"embed"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"time"

	"paws/cmd/paws/server"
	"paws/coordinator"
	"paws/coordinator/chats"
	"paws/coordinator/people"
	"paws/coordinator/schedule"
)

//go:embed web
var web embed.FS

// policy lets in only our own files. Trusted Types makes the browser refuse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Options are what the dashboard shows.
type Options struct {
	Coordinator *coordinator.Coordinator
	Tasks       *schedule.Scheduler
	// Operator is who changes tasks.
	Operator schedule.Asker
	// Zone is where days begin, and the one that times are shown in.
	Zone *time.Location
}

type dashboard struct {
	*coordinator.Coordinator
	tasks    *schedule.Scheduler
	operator schedule.Asker
	zone     *time.Location
	// summing admits one long report at a time, so that chats keep their database connections.
	summing chan struct{}
}

// Mount adds the dashboard, the probes and the metrics to a port.
func Mount(port *server.Server, o Options) {
	d := &dashboard{Coordinator: o.Coordinator, tasks: o.Tasks, operator: o.Operator, zone: o.Zone, summing: make(chan struct{}, 1)}
	for _, pattern := range []string{"GET /{$}", "GET /dashboard"} {
		port.HandleOpen(pattern, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "dashboard/") // relative, for a proxy that adds a prefix
			w.WriteHeader(http.StatusFound)
		}))
	}
	port.HandleOpen("GET /dashboard/{$}", http.HandlerFunc(serveFile))
	port.HandleOpen("GET /dashboard/{file}", http.HandlerFunc(serveFile))
	port.HandleOpen("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { probe(w, true) }))
	port.HandleOpen("GET /readyz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { probe(w, d.ready()) }))
	port.Handle("GET /metrics", http.HandlerFunc(d.metrics))
	for pattern, answer := range map[string]func(*http.Request) (any, error){
		"GET /dashboard/data/status":                          d.status,
		"GET /dashboard/data/total":                           d.total,
		"GET /dashboard/data/spending":                        d.spending,
		"GET /dashboard/data/budgets":                         d.budgets,
		"GET /dashboard/data/conversations":                   d.conversations,
		"GET /dashboard/data/conversations/{id}":              d.timeline,
		"GET /dashboard/data/conversations/{id}/total":        d.conversationTotal,
		"GET /dashboard/data/conversations/{id}/events/{seq}": d.wholeEvent,
		"GET /dashboard/data/tasks":                           d.listTasks,
		"GET /dashboard/data/tasks/{id}/runs":                 d.taskRuns,
		"POST /dashboard/data/tasks/{id}/{action}":            d.changeTask,
		"GET /dashboard/data/set-aside":                       d.setAside,
		"POST /dashboard/data/set-aside/{id}/{action}":        d.mend,
	} {
		port.HandleJSON(pattern, answer)
	}
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	content, err := web.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	header := w.Header()
	header.Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	_, _ = w.Write(content) // it fails only if the caller has gone
}

// refuse returns an error whose text is for the operator.
func refuse(format string, args ...any) error { return people.Refusal(fmt.Sprintf(format, args...)) }

// number reads an id or a position from the path or the query. One that is left out is 0.
func number(r *http.Request, name string) (int64, error) {
	text := r.PathValue(name)
	if text == "" {
		if text = r.URL.Query().Get(name); text == "" {
			return 0, nil
		}
	}
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0, refuse("In the address, %q must be a whole number.", name)
	}
	return int64(n), nil
}

// shorten keeps the first so many characters of a text.
func shorten(text string, limit int) (_ string, cut bool) {
	if start := chats.FirstRunes(text, limit); len(start) < len(text) {
		return start + "…", true
	}
	return text, false
}

func (d *dashboard) now() time.Time { return time.Now().In(d.zone) }
