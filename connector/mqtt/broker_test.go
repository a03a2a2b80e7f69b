//go:build unix

package mqtt_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/connector/connectortest"
)

func TestTLSAndPasswords(t *testing.T) {
	const password, wrong = "s3cret-Right", "s3cret-Wrong"
	t.Setenv("MQTT_RIGHT", password)
	t.Setenv("MQTT_WRONG", wrong)
	folder := t.TempDir()
	files, passwords := connectortest.Certificate(t, folder), filepath.Join(folder, "passwords")
	must(t, exec.Command(connectortest.Program(t, "mosquitto_passwd", advice), "-c", "-b", passwords, "ann", password).Run())
	address, port := freeAddress(t)
	m := startMosquitto(t, "listener "+port+" 127.0.0.1", "allow_anonymous false", "password_file "+passwords,
		"cafile "+files.CA, "certfile "+files.Cert, "keyfile "+files.Key, "require_certificate true")
	secure := fmt.Sprintf("tls: {ca: %q, cert: %q, key: %q}", files.CA, files.Cert, files.Key)
	relay := func(settings string) *connectortest.Pipeline {
		return connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  source: {type: mqtt_read, format: raw, topics: [in], %s}
  sink: {type: mqtt_write, from: source, format: raw, topic: out, %[1]s}
`, settings))
	}
	wantHidden := func(p *connectortest.Pipeline, shown string) {
		must(t, filepath.WalkDir(p.Folder, func(path string, _ fs.DirEntry, err error) error {
			text, _ := os.ReadFile(path) // a folder has none
			shown += string(text)
			return err
		}))
		if strings.Contains(shown+p.Log(), "s3cret") {
			t.Error("a password shows")
		}
	}

	p := relay(fmt.Sprintf(`url: "mqtts://%s", username: ann, password: "${env:MQTT_RIGHT}", %s`, address, secure))
	job := p.Start()
	m.awaitLogged(subscribed, 1)
	m.publish("in", "1")
	m.expect("1")
	stop(t, job)
	wantHidden(p, fmt.Sprintf("%+v", job.Status()))

	for settings, want := range map[string]string{
		`url: "mqtts://ann:${env:MQTT_WRONG}@%s", ` + secure:      "refused the connection: not authorized",
		`url: "mqtts://ann:${env:MQTT_RIGHT}@%s"`:                 "unknown authority",
		`url: "mqtt://ann:${env:MQTT_RIGHT}@%s", retry_for: 50ms`: "does it want TLS",
	} {
		p := relay(fmt.Sprintf(settings, address))
		err := run(p)
		wantError(t, err, want)
		wantHidden(p, fmt.Sprint(err))
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	address, _ := freeAddress(t)
	_, err := connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  a: {type: mqtt_read, format: raw, url: "http://%s", topics: ["a/#/b", "a+", "", "$share/g"], keep_alive: 1500ms}
  b: {type: mqtt_read, format: raw, url: "mqtt://ann@%[1]s", username: bob, topics: [x/+/z, $share/g/x/y/+, "y/#", y]}
  good: {type: mqtt_read, format: raw, url: "mqtt://%[1]s", topics: ["+/a", "+/a/b", "$SYS/#"], client_id: one}
  c: {type: mqtt_write, from: good, url: "mqtt://%[1]s/topic"}
  d: {type: mqtt_write, from: good, url: "mqtt://%[1]s", topic: "a/#"}
`, address)).TryStart()
	wantError(t, err, "expected mqtt://", `"a/#/b": + must`, `"a+": + must`, "it is empty", "$share/GROUP", "whole number of seconds",
		"it names a user", `"x/+/z" and "$share/g/x/y/+" overlap`, `"y/#" and "y" overlap`, "nothing may follow",
		"either topic or topic_from", "only for subscribing")
	if strings.Contains(fmt.Sprint(err), `"+/a" and`) {
		t.Errorf("filters that do not overlap were refused: %v", err)
	}
	_, err = connectortest.NewPipeline(t, fmt.Sprintf(`operators:
  a: {type: mqtt_read, format: raw, url: "mqtt://%s", topics: [a], client_id: one}
  b: {type: mqtt_write, from: a, url: "mqtt://%[1]s", topic: b, client_id: one}
`, address)).TryStart()
	wantError(t, err, `client id "one"`)
}
