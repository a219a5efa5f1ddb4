// Package sandbox runs programs that nobody has vouched for.
package sandbox
