//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	duckdbVersion = "1.5.1"
	flinkVersion  = "2.2.0"
	javaVersion   = "17"
)

// A bench holds what the parts of one run share. Its paths are absolute.
type bench struct {
	options
	root   string  // the repository
	cache  string  // peers and generated data, kept between runs
	work   string  // removed at the end
	panels []panel // the figures so far, for the chart
}

func newBench(ctx context.Context, opts options) (*bench, error) {
	module, err := output(ctx, ".", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/weirstream/weir")
	if err != nil {
		return nil, fmt.Errorf("run this inside Weir's repository: %w", err)
	}
	b := &bench{options: opts, root: module}
	if b.cache, err = cacheFolder(); err != nil {
		return nil, err
	}
	if b.work, err = os.MkdirTemp("", "weir-bench-"); err != nil {
		return nil, err
	}
	if b.weir != "" {
		b.weir, err = filepath.Abs(b.weir)
	} else {
		b.weir = filepath.Join(b.work, "weir")
		_, err = output(ctx, b.root, "go", "build", "-o", b.weir, "./cmd/weir")
	}
	if err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bench) close() { _ = os.RemoveAll(b.work) }

func cacheFolder() (string, error) {
	if folder := os.Getenv("WEIR_PEERS"); folder != "" {
		return filepath.Abs(folder)
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".cache", "weir-peers"), err
}

// path finds a file under bench/.
func (b *bench) path(name string) string { return filepath.Join(b.root, "bench", name) }

// sql joins files under bench/, with input in place of @INPUT@, which stands inside quotes.
func (b *bench) sql(input string, names ...string) (string, error) {
	var script strings.Builder
	for _, name := range names {
		text, err := os.ReadFile(b.path(name))
		if err != nil {
			return "", err
		}
		script.Write(text)
	}
	return strings.ReplaceAll(script.String(), "@INPUT@", strings.ReplaceAll(input, "'", "''")), nil
}

// scratch empties and returns the folder in which jobs run and leave their results.
func (b *bench) scratch() (string, error) {
	folder := filepath.Join(b.work, "scratch")
	return folder, errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o750))
}

// install returns the path of a file in a peer's environment, which it makes if the file is missing.
func (b *bench) install(ctx context.Context, peer, file string, packages ...string) (string, error) {
	path := filepath.Join(b.cache, peer, file)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintln(os.Stderr, "installing", peer, "in", b.cache)
	create := []string{"micromamba", "create", "-y", "-q", "-p", filepath.Join(b.cache, peer), "--override-channels", "-c", "conda-forge"}
	_, err := output(ctx, b.work, append(create, packages...)...)
	return path, err
}

// generate returns the folder that a generator under bench/ fills, given -unit count. It is made once.
func (b *bench) generate(ctx context.Context, name, generator, unit string, count int) (string, error) {
	folder := filepath.Join(b.cache, fmt.Sprintf("%s-%d", name, count))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	draft := folder + ".draft"
	if _, err := output(ctx, b.root, "go", "run", b.path(generator), "-"+unit, strconv.Itoa(count), "-dir", draft); err != nil {
		return "", err
	}
	return folder, os.Rename(draft, folder)
}
