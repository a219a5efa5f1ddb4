package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"paws/internal/servicetest"
)

const dashboardKey = "dashboard-key-0123456789"

// dashboardPort is the HTTP port of an installation.
type dashboardPort struct {
	in  *installation
	url string
}

// serveDashboard starts "paws serve" with a port, and waits until that answers.
func (in *installation) serveDashboard() (dashboardPort, *process) {
	in.t.Helper()
	address := servicetest.FreeAddress(in.t)
	in.set("http", `{listen: %q, api_key: %q}`, address, in.secret(dashboardKey))
	serve := in.serve()
	in.await("the port", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return dashboardPort{in, "http://" + address}, serve
}

// ask sends a request with headers, given as names and values in turn.
func (p dashboardPort) ask(method, path string, headers ...string) (status int, body string) {
	p.in.t.Helper()
	request, err := http.NewRequestWithContext(p.in.t.Context(), method, p.url+path, nil)
	p.in.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	p.in.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	p.in.must(err)
	p.in.checkNoSecret(path, string(text))
	return response.StatusCode, string(text)
}

func (p dashboardPort) askWithKey(method, path string) (status int, body string) {
	p.in.t.Helper()
	return p.ask(method, path, "Authorization", "Bearer "+dashboardKey)
}

// dashboardDriver runs each line of its input as Playwright code, and answers with a line. A step also fails
// on a script error, a breach of the page's policy, an alert, or a request that leaves the site or shows the key.
const dashboardDriver = `
const { chromium } = require("playwright-core"), assert = require("node:assert/strict");
const [executablePath, site, key] = process.argv.slice(1);
(async () => {
	const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
	const page = await (await browser.newContext({ viewport: { width: 1200, height: 800 } })).newPage();
	const faults = [];
	page.setDefaultTimeout(50000);
	page.on("pageerror", (e) => faults.push(e.stack));
	page.on("console", (m) => m.type() === "error" && !m.text().startsWith("Failed to load resource") && faults.push(m.text()));
	page.on("request", (r) => (!r.url().startsWith(site + "/") || r.url().includes(key)) && faults.push("asked for " + r.url()));
	page.on("dialog", (d) => { if (d.type() !== "confirm") faults.push("a dialog: " + d.message()); if (page.listenerCount("dialog") === 1) d.accept(); });
	const settled = () => page.waitForFunction(() => !document.querySelector("[aria-busy]") && !document.querySelector("main").textContent.includes("Adding up"));
	const given = {
		page, assert, site, key, faults, settled,
		see: (text, within = "main") => page.locator(within).getByText(text).first().waitFor(),
		press: (name) => page.getByRole("button", { name }).or(page.getByRole("link", { name })).first().click(),
		open: async (route) => { await page.goto("about:blank"); await page.goto(site + "/dashboard/#/" + route); await page.locator("main h1").waitFor(); await settled(); },
		signIn: async () => { await page.goto(site); await page.getByLabel("Key").fill(key); await page.keyboard.press("Enter"); await page.locator("main h1").waitFor(); await settled(); },
	};
	for await (const line of require("node:readline").createInterface({ input: process.stdin })) {
		try {
			const value = await new (async () => {}).constructor(...Object.keys(given), JSON.parse(line))(...Object.values(given));
			console.log(JSON.stringify({ value: String(value), fault: faults.splice(0).join("\n") }));
		} catch (e) {
			console.log(JSON.stringify({ fault: [e.stack, ...faults, "The page says:", (await page.innerText("body")).slice(0, 3000)].join("\n") }));
		}
	}
	await browser.close();
})();`

// dashboardBrowser is a Chromium with one page.
type dashboardBrowser struct {
	in      *installation
	steps   *json.Encoder
	answers *json.Decoder
}

// dashboardModules returns the folder that has playwright-core, or skips the test.
func dashboardModules(t *testing.T) string {
	return filepath.Join(servicetest.Setting(t, "PAWS_NPM"), "node_modules")
}

func (p dashboardPort) browse(modules string) dashboardBrowser {
	in := p.in
	in.t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		in.t.Skip("chromium is not installed")
	}
	in.must(err)
	var stderr bytes.Buffer
	node := exec.Command("node", "-e", dashboardDriver, chromium, p.url, dashboardKey)
	node.Env, node.Stderr = append(os.Environ(), "NODE_PATH="+modules), &stderr
	input, err := node.StdinPipe()
	in.must(err)
	output, err := node.StdoutPipe()
	in.must(err)
	in.must(node.Start())
	in.t.Cleanup(func() {
		in.must(input.Close())
		if err := node.Wait(); err != nil {
			in.t.Errorf("the browser's driver: %v\n%s", err, &stderr)
		}
	})
	return dashboardBrowser{in, json.NewEncoder(input), json.NewDecoder(output)}
}

// do runs code, in which args is an array of the further arguments, and gives what it returns.
func (b dashboardBrowser) do(code string, args ...any) string {
	b.in.t.Helper()
	encoded, err := json.Marshal(args)
	b.in.must(err)
	b.in.must(b.steps.Encode(fmt.Sprintf("const args = %s;\n%s", encoded, code)))
	var answer struct{ Value, Fault string }
	b.in.must(b.answers.Decode(&answer))
	if answer.Fault != "" {
		b.in.t.Fatal(answer.Fault)
	}
	return answer.Value
}
