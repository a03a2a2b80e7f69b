package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestArchivesKeepTheProgramInAFolderAndExecutable(t *testing.T) {
	files, when := []file{{"weir", 0o755, []byte("program")}}, time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)

	tarred := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(packTar("v1", when, files))))))
	if header := must(tarred.Next()); header.Name != "v1/weir" || header.Mode != 0o755 || string(must(io.ReadAll(tarred))) != "program" {
		t.Errorf("the tar file has %+v", header)
	}
	packed := must(packZip("v1", when, files))
	zipped := must(zip.NewReader(bytes.NewReader(packed), int64(len(packed))))
	if string(must(fs.ReadFile(zipped, "v1/weir"))) != "program" || zipped.File[0].Mode() != 0o755 {
		t.Errorf("the zip file has %+v", zipped.File[0])
	}
}

func TestEveryLinkedModuleHasALicence(t *testing.T) {
	t.Chdir("..")
	for system, hasMousetrap := range map[string]bool{"linux": false, "windows": true} {
		licences := must(linkedLicences([]string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=amd64"}))
		for part, want := range map[string]bool{"licenses/go/LICENSE": true, "arrow-go/v18/NOTICE": true, "mousetrap": hasMousetrap, "goleak": false} {
			if got := slices.ContainsFunc(licences, func(f file) bool { return strings.Contains(f.name, part) }); got != want {
				t.Errorf("%s: %s is there: %t", system, part, got)
			}
		}
	}
}
