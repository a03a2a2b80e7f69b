package cli

import "golang.org/x/sys/windows"

const errBrokenPipe = windows.ERROR_NO_DATA
