package s3test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 90 * time.Second
)

var errNotInstalled = errors.New("no S3 server to test against; install one with: " +
	"micromamba create -y -p ~/.cache/weir-tools/seaweedfs -c conda-forge seaweedfs=4.18")

// Launch starts a server, and returns once it takes writes. Stop ends it and removes its files.
func Launch(ctx context.Context) (server Server, stop func(), err error) {
	home, _ := os.UserHomeDir()
	tools := cmp.Or(os.Getenv("WEIR_TOOLS"), filepath.Join(home, ".cache", "weir-tools"))
	weed, err := exec.LookPath(filepath.Join(tools, "seaweedfs", "bin", "weed"))
	if err != nil {
		return "", nil, errNotInstalled
	}
	ports, err := freePorts("s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")
	if err != nil {
		return "", nil, err
	}
	folder, err := os.MkdirTemp("", "weir-s3-")
	if err != nil {
		return "", nil, err
	}
	cmd := exec.Command(weed, "-logtostderr", "server", "-dir="+folder, "-ip="+loopback, "-ip.bind="+loopback,
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=64MiB",
		"-filer", "-filer.localSocket="+filepath.Join(folder, "filer.sock"),
		"-s3", "-s3.localSocket="+filepath.Join(folder, "s3.sock"), "-s3.port.iceberg=0")
	for flag, port := range ports {
		cmd.Args = append(cmd.Args, fmt.Sprintf("-%s=%d", flag, port))
	}
	var log strings.Builder
	cmd.Dir, cmd.Stderr = folder, &log
	cmd.Env = []string{"HOME=" + folder, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey}
	endWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(folder))
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says more
		cancel()
		close(exited)
	}()
	stop = func() {
		_ = cmd.Process.Kill()
		<-exited
		_ = os.RemoveAll(folder)
		for flag, port := range ports { // no flag moves these
			if service, isGRPC := strings.CutSuffix(flag, ".port.grpc"); isGRPC {
				_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, port))
			}
		}
	}
	address := fmt.Sprintf("%s:%d", loopback, ports["s3.port"])
	if err := awaitBucket(ctx, address); err != nil {
		stop()
		return "", nil, fmt.Errorf("the S3 server did not start: %w\n%s", err, &log)
	}
	return Server("http://" + address), stop, nil
}

func freePorts(names ...string) (map[string]int, error) {
	ports := map[string]int{}
	for _, name := range names {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // only at the end, so that the ports differ
		ports[name] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

func awaitBucket(ctx context.Context, address string) error {
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: region, MaxRetries: 1})
	if err != nil {
		return err
	}
	// A new server takes one write, and then holds the next for some seconds while it adds volumes.
	for written := 0; written < 5; {
		_ = client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{}) // the write shows whether it is there
		if _, err := client.PutObject(ctx, bucket, "ready", strings.NewReader("ready"), 5, minio.PutObjectOptions{}); err == nil {
			written++
		} else if ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil
}
