package documents

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"
)

const (
	// childFlag is a flag, so that a program without RunChild refuses it and does nothing else.
	childFlag = "--read-document"

	jobPDF   = "pdf"
	jobWord  = "word"
	jobCheck = "check" // that a picture is whole
	jobScale = "scale"

	maxChildren = 2
	childTime   = 20 * time.Second
	childMemory = 768 << 20
	childStack  = 32 << 20
)

// The exit codes of a child. With 0 its output is the result, and with exitFailed the cause.
const (
	exitFailed = 10 + iota
	exitNoText
	exitMemory
)

// children holds a token for each child that runs.
var children = make(chan struct{}, maxChildren)

// inChild runs a job on a file. The child gets no environment, and so none of its secrets.
func inChild(ctx context.Context, job string, file *os.File, limit int) ([]byte, error) {
	select {
	case children <- struct{}{}:
		defer func() { <-children }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find this program: %w", err)
	}
	timed, cancel := context.WithTimeout(ctx, childTime)
	defer cancel()
	child := exec.CommandContext(timed, self, childFlag, job, strconv.Itoa(limit)) //nolint:gosec // this very program
	var out bytes.Buffer
	child.Env, child.Stdin, child.Stdout = []string{}, file, &out
	err = child.Run()
	switch code := child.ProcessState.ExitCode(); {
	case err == nil:
		return out.Bytes(), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case timed.Err() != nil:
		return nil, fmt.Errorf("the file takes more than %v to read", childTime)
	case code == exitNoText:
		return nil, ErrNoText
	case code == exitMemory:
		return nil, fmt.Errorf("the file takes more than %d MiB of memory to read", childMemory>>20)
	case code == exitFailed:
		return nil, errors.New(out.String())
	}
	return nil, fmt.Errorf("the file is damaged, or takes too much memory to read (%w)", err)
}

// RunChild returns at once, unless this process was started to read a file: then it does
// that and exits. It has to be the first call in main, and in the TestMain of a test that reads files.
func RunChild() {
	if len(os.Args) != 4 || os.Args[1] != childFlag {
		return
	}
	out := os.Stdout
	os.Stdout = os.Stderr // the PDF library prints its complaints
	debug.SetMaxStack(childStack)
	debug.SetMemoryLimit(childMemory * 3 / 4)
	go watch()
	limit, _ := strconv.Atoi(os.Args[3])
	result, err := work(os.Args[2], os.Stdin, limit)
	if errors.Is(err, ErrNoText) {
		os.Exit(exitNoText)
	}
	if err == nil {
		_, err = out.Write(result)
	}
	if err != nil {
		_, _ = fmt.Fprintf(out, "%.200s", err)
		os.Exit(exitFailed)
	}
	os.Exit(0)
}

// watch ends the child when it has too much memory, or has outlived a parent that was killed.
// It polls, because not every system enforces a limit on a process's memory.
func watch() {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for began := time.Now(); time.Since(began) < 2*childTime; time.Sleep(5 * time.Millisecond) {
		if metrics.Read(heap); heap[0].Value.Uint64() > childMemory {
			os.Exit(exitMemory)
		}
	}
	os.Exit(1)
}

func work(job string, file io.Reader, limit int) ([]byte, error) {
	if err := limitMemory(childMemory * 3 / 2); err != nil {
		return nil, fmt.Errorf("limit the memory for reading: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFile))
	if err != nil {
		return nil, err
	}
	t := &transcript{limit: limit}
	switch job {
	case jobCheck, jobScale:
		return readPicture(data, job == jobScale)
	case jobPDF:
		err = readPDF(data, t)
	default:
		err = readWord(data, t)
	}
	if err == nil && t.Len() == 0 {
		err = ErrNoText
	}
	return t.Bytes(), err
}
