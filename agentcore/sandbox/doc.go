// Package sandbox runs programs that nobody has vouched for.
//
// A program sees its workspace and read-only system folders, gets none of our environment,
// and reaches the network only through a netguard proxy. It is bounded in time, memory,
// processes and output. docs/security.md says how much of that each Tier enforces.
//
// Every program runs below a helper, which is this binary started again: see Main. The helper
// confines the program, and holds one end of a socket whose other end only we hold. When that
// closes, for whatever reason, kill -9 included, it ends the program and all that it started.
// Our own process is never confined.
package sandbox
