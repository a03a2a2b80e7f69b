package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"sync"

	"github.com/minio/minio-go/v7"
)

// multipart is an upload in pieces that has begun.
type multipart struct {
	client          minio.Core
	bucket, key, id string
}

// send returns the ETag of each piece.
func (m multipart) send(ctx context.Context, body *io.SectionReader) ([]string, error) {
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
				if etags[i], err = m.sendPiece(ctx, i+1, io.NewSectionReader(body, offset, min(size, body.Size()-offset))); err != nil {
					fail(err)
				}
			}
		})
	}
	senders.Wait()
	return etags, context.Cause(ctx)
}

func (m multipart) sendPiece(ctx context.Context, number int, piece *io.SectionReader) (etag string, err error) {
	sum, err := contentMD5(piece)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, pieceLimit)
	defer cancel()
	sent, err := m.client.PutObjectPart(ctx, m.bucket, m.key, m.id, number, piece, piece.Size(),
		minio.PutObjectPartOptions{Md5Base64: sum, DisableContentSha256: true})
	return sent.ETag, err
}

func completed(etags []string) []minio.CompletePart {
	pieces := make([]minio.CompletePart, len(etags))
	for i, etag := range etags {
		pieces[i] = minio.CompletePart{PartNumber: i + 1, ETag: etag}
	}
	return pieces
}

// contentMD5 leaves the body where it was.
func contentMD5(body *io.SectionReader) (string, error) {
	sum := md5.New()
	_, err := io.Copy(sum, io.NewSectionReader(body, 0, body.Size()))
	return base64.StdEncoding.EncodeToString(sum.Sum(nil)), err
}
