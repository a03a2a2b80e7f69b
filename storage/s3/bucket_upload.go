package s3

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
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
	if r.ETags, err = b.sendPieces(ctx, key, r.ID, body); err != nil {
		_ = b.abort(context.WithoutCancel(ctx), key, r.ID) // else the bucket's lifecycle rule does
		return "", err
	}
	text, err := json.Marshal(r)
	return string(text), err
}

func (b *bucket) sendPieces(ctx context.Context, key, id string, body *io.SectionReader) ([]string, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	size := max(pieceSize, body.Size()/mostPieces+1)
	etags := make([]string, max((body.Size()+size-1)/size, 1))
	var senders sync.WaitGroup
	for first := range piecesAtOnce {
		senders.Go(func() {
			for i := first; i < len(etags) && ctx.Err() == nil; i += piecesAtOnce {
				offset := int64(i) * size
				var err error
				if etags[i], err = b.sendPiece(ctx, key, id, i+1, io.NewSectionReader(body, offset, min(size, body.Size()-offset))); err != nil {
					fail(err)
				}
			}
		})
	}
	senders.Wait()
	return etags, context.Cause(ctx)
}

func (b *bucket) sendPiece(ctx context.Context, key, id string, number int, piece *io.SectionReader) (etag string, err error) {
	sum := md5.New()
	if _, err := io.Copy(sum, io.NewSectionReader(piece, 0, piece.Size())); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, pieceLimit)
	defer cancel()
	sent, err := b.client.PutObjectPart(ctx, b.name, key, id, number, piece, piece.Size(),
		minio.PutObjectPartOptions{Md5Base64: base64.StdEncoding.EncodeToString(sum.Sum(nil)), DisableContentSha256: true})
	return sent.ETag, explain(err)
}

func (b *bucket) Publish(ctx context.Context, key, text string) error {
	r, err := parseReceipt(text)
	if err != nil {
		return err
	}
	pieces := make([]minio.CompletePart, len(r.ETags))
	for i, etag := range r.ETags {
		pieces[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	ctx, cancel := context.WithTimeout(ctx, pieceLimit)
	defer cancel()
	_, err = b.client.CompleteMultipartUpload(ctx, b.name, key, r.ID, pieces, minio.PutObjectOptions{})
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
