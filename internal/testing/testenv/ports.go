package testenv

import (
	"net"
	"testing"
)

// FreePorts returns n distinct loopback ports, for servers that cannot pick their own.
func FreePorts(t testing.TB, n int) []int {
	t.Helper()
	ports := make([]int, n)
	for i := range ports {
		ports[i] = reservePort()
	}
	return ports
}

// reservePort leaves a port in TIME_WAIT. For a minute the system then gives it only to a server that asks for it by
// number, and not to another test's.
func reservePort() int {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	client := Must(net.Dial("tcp", listener.Addr().String()))
	defer client.Close()
	Must(0, Must(listener.Accept()).Close())
	return listener.Addr().(*net.TCPAddr).Port
}
