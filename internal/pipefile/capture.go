package pipefile

import (
	"fmt"
	"io/fs"
	"os"
	"testing/fstest"
)

// Capture records what a load and a check read from their machine. A nil one records nothing.
type Capture struct {
	// Answers is keyed by the kind of question and its subject.
	Answers map[string]string
	// Sealed has the answers given again, and the machine left alone.
	Sealed bool
}

func (c *Capture) ask(kind, subject string, find func(string) (string, error)) (string, error) {
	if c == nil {
		return find(subject)
	}
	key := kind + " " + subject
	if answer, known := c.Answers[key]; known {
		return answer, nil
	} else if c.Sealed {
		return "", fmt.Errorf("the %s was not read at the submission: %w", key, fs.ErrNotExist)
	}
	answer, err := find(subject)
	if c.Answers == nil {
		c.Answers = map[string]string{}
	}
	if err == nil {
		c.Answers[key] = answer
	}
	return answer, err
}

// Provide has a file read as some text, whether it exists or not.
func (c *Capture) Provide(path, text string) {
	_, _ = c.ask("file", path, func(string) (string, error) { return text, nil })
}

func (c *Capture) readFile(path string) (string, error) { return c.ask("file", path, readFile) }

const variableKind = "variable"

func (c *Capture) variable(name string) (string, error) {
	return c.ask(variableKind, name, func(name string) (string, error) {
		if text, set := os.LookupEnv(name); set {
			return text, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", name)
	})
}

func (c *Capture) realPath(path string) string {
	resolved, _ := c.ask("path", path, func(path string) (string, error) { return realPath(path), nil })
	return resolved
}

// folder returns the resources beside a pipeline file. Through a capture, only files can be opened.
func (c *Capture) folder(dir string) fs.FS {
	if c == nil {
		return os.DirFS(dir)
	}
	return capturedFolder{c, dir}
}

type capturedFolder struct {
	capture *Capture
	dir     string
}

func (f capturedFolder) Open(name string) (fs.File, error) {
	text, err := f.capture.ask("resource", f.dir+"/"+name, func(string) (string, error) {
		data, err := fs.ReadFile(os.DirFS(f.dir), name)
		return string(data), err
	})
	if err != nil {
		return nil, err
	}
	return fstest.MapFS{name: {Data: []byte(text)}}.Open(name)
}
