package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func processTable() (table []process, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, notNumber := strconv.Atoi(entry.Name())
		if notNumber != nil {
			continue
		}
		text, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil {
			return table, err
		}
		fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])) // the name may hold anything
		if len(fields) < 22 {
			continue
		}
		number := func(field int) int { // counted as proc(5) does
			n, _ := strconv.Atoi(fields[field-3])
			return n
		}
		table = append(table, process{pid: pid, parent: number(4), threads: number(20), resident: int64(number(24)) * int64(os.Getpagesize())})
	}
	return table, err
}

// share is the process's memory, with each shared page divided among its users.
func (p process) share() int64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", p.pid))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return 0
	}
	var kilobytes int64
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		return p.resident
	}
	return kilobytes << 10
}

func threadsOnSystem() (threads int64) {
	text, _ := os.ReadFile("/proc/loadavg")
	_, rest, _ := strings.Cut(string(text), "/")
	_, _ = fmt.Sscan(rest, &threads) // without it the limit is only tighter
	return threads
}
