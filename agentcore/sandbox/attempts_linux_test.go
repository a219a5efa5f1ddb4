package sandbox_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"paws/agentcore/sandbox"
)

// The test binary is also the program that tries things inside the sandbox.
func TestMain(m *testing.M) {
	sandbox.Main()
	if len(os.Args) > 2 && os.Args[1] == "attempt" {
		if err := attempt(os.Args[2], os.Args[3:]); err != nil {
			fmt.Println(err)
			syscall.Exit(3)
		}
		syscall.Exit(0)
	}
	m.Run()
}

func attempt(what string, args []string) (err error) {
	switch what {
	case "dial":
		_, err = net.Dial(args[0], args[1])
	case "datagram":
		var pair [2]int
		if pair, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0); err == nil {
			err = unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: args[0]})
		}
	case "get":
		var response *http.Response
		if response, err = http.Get(args[0]); err == nil {
			fmt.Print(response.StatusCode)
			err = response.Body.Close()
		}
	case "call": // with arguments that do nothing, so only the kind of failure tells
		var n [3]int
		for i, arg := range args {
			n[i], _ = strconv.Atoi(arg)
		}
		_, _, errno := unix.Syscall6(uintptr(n[0]), uintptr(n[1]), uintptr(n[2]), 0, 0, 0, 0)
		if errno == unix.EPERM || errno == unix.ENOSYS {
			err = errno
		}
	case "namespace":
		cmd := exec.Command("true")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		err = cmd.Run()
	case "map":
		_, err = unix.Mmap(-1, 0, 1<<30+1<<29, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	case "capabilities": // succeeds if it has any, or could gain one
		var sets [2]unix.CapUserData
		_ = unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
		if bound, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); bound == 1 && sets == [2]unix.CapUserData{} {
			err = unix.EPERM
		}
	case "host": // plays paws
		s := sandbox.New(sandbox.Options{Tier: sandbox.Tier(args[0]), Folder: args[1]})
		err = s.Run(context.Background(), sandbox.Cmd{Args: []string{"sh", "-c", args[2]}, Workspace: args[1]})
	default:
		panic(what)
	}
	return err
}
