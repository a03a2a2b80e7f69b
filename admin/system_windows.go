package admin

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

const errNoListener = windows.WSAECONNREFUSED

func temporaryFolderName() string { return "weir" }

// checkPrivate relies on the access list that the folder inherits: on Windows each
// user has a temporary folder of their own.
func checkPrivate(string, fs.FileInfo) error { return nil }
