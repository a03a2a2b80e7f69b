// Release makes an archive of Weir for each platform, and their checksums. Run it at the
// root of a clone, whose tag or commit gives the version:
//
//	go run ./release [-platforms linux/amd64,darwin/arm64] [-out dist]
package main

import (
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	platforms := flag.String("platforms", strings.Join(allPlatforms, ","), "build for these `platforms`")
	out := flag.String("out", "dist", "write to this `folder`")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("release takes only flags, and was given %q", flag.Arg(0))
	}
	if err := release(strings.Split(*platforms, ","), *out); err != nil {
		log.Fatal(err)
	}
}

func release(platforms []string, out string) error {
	for _, platform := range platforms {
		if !slices.Contains(allPlatforms, platform) {
			return fmt.Errorf("%q is not one of %s", platform, strings.Join(allPlatforms, ", "))
		}
	}
	if _, err := os.Stat("cmd/weir"); err != nil {
		return errors.New("run this at the root of a clone of Weir")
	}
	manual, err := trackedFiles("LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "examples", ":!docs/*.go", ":!docs/testdata")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		name, archive, err := archiveFor(platform, manual)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o666); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Printf("%s (%.1f MB)", filepath.Join(out, name), float64(len(archive))/1e6)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), checksums, 0o666)
}

func archiveFor(platform string, manual []file) (name string, archive []byte, err error) {
	system, processor, _ := strings.Cut(platform, "/")
	program, extension, pack := "weir", ".tar.gz", packTar
	if system == "windows" {
		program, extension, pack = "weir.exe", ".zip", packZip
	}
	scratch, err := os.MkdirTemp("", "weir-release")
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	built := filepath.Join(scratch, program)
	target := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + processor}
	if _, err := output(target, "go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", built, "./cmd/weir"); err != nil {
		return "", nil, err
	}
	info, err := buildinfo.ReadFile(built)
	if err != nil {
		return "", nil, err
	}
	binary, err := os.ReadFile(built)
	if err != nil {
		return "", nil, err
	}
	licences, err := linkedLicences(target)
	if err != nil {
		return "", nil, err
	}
	committed, err := commitTime(info)
	if err != nil {
		return "", nil, err
	}
	name = fmt.Sprintf("weir_%s_%s_%s", info.Main.Version, system, processor)
	archive, err = pack(name, committed, slices.Concat([]file{{program, 0o755, binary}}, manual, licences))
	return name + extension, archive, err
}

// output runs a program with more environment variables, and returns what it printed.
func output(variables []string, program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	command.Env, command.Stderr = append(os.Environ(), variables...), os.Stderr
	printed, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return string(printed), nil
}
