package s3

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/minio/minio-go/v7"
)

const (
	// pieceLimit bounds the sending of one piece, and the joining of all.
	pieceLimit = 5 * time.Minute
	// markName is the metadata by which an object shows which upload it came from.
	markName = "Weir-Upload"
)

// receipt stands for a multipart upload that lacks only its last request.
type receipt struct {
	ID    string   `json:"id"`
	Mark  string   `json:"mark"`
	ETags []string `json:"etags"`
}

func parseReceipt(text string) (r receipt, err error) {
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, fmt.Errorf("the receipt of its upload is damaged: %w", err)
	}
	return r, nil
}

func (b *bucket) Upload(ctx context.Context, key string, body *io.SectionReader) (string, error) {
	r := receipt{Mark: rand.Text()}
	beginning, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	var err error
	r.ID, err = b.client.NewMultipartUpload(beginning, b.name, key, minio.PutObjectOptions{UserMetadata: map[string]string{markName: r.Mark}})
	if err != nil {
		return "", explain(err)
	}
	if r.ETags, err = (multipart{b.client, b.name, key, r.ID}).send(ctx, body); err != nil {
		_ = b.abort(context.WithoutCancel(ctx), key, r.ID) // else the bucket's lifecycle rule does
		return "", explain(err)
	}
	text, err := json.Marshal(r)
	return string(text), err
}

func (b *bucket) Publish(ctx context.Context, key, text string) error {
	r, err := parseReceipt(text)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pieceLimit)
	defer cancel()
	_, err = b.client.CompleteMultipartUpload(ctx, b.name, key, r.ID, completed(r.ETags), minio.PutObjectOptions{})
	if err = explain(err); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	info, err := b.client.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	if err == nil && info.UserMetadata[markName] != r.Mark {
		return fs.ErrNotExist
	}
	return explain(err)
}

func (b *bucket) Discard(ctx context.Context, key, text string) error {
	r, err := parseReceipt(text)
	if err != nil {
		return err
	}
	return b.abort(ctx, key, r.ID)
}

func (b *bucket) abort(ctx context.Context, key, id string) error {
	ctx, cancel := context.WithTimeout(ctx, abortPatience)
	defer cancel()
	return explain(b.client.AbortMultipartUpload(ctx, b.name, key, id))
}
