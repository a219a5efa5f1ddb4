package sandbox

// Main must be the first call in a program's main function, and in the TestMain of tests
// that start sandboxes. It returns at once, unless the process was started as a
// sandbox's helper: then it never returns.
func Main() {}
