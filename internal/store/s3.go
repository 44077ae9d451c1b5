package store

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"plangate/internal/bucket"
)

type s3Store struct {
	client *s3.Client
	bucket string
	prefix string
}

func openS3(ctx context.Context, location, role string) (Store, error) {
	location, query, _ := strings.Cut(location, "?")
	region, ok := strings.CutPrefix(query, "region=")
	if query != "" && (!ok || !smithyhttp.ValidHostLabel(region)) {
		return nil, errors.New("a store has one option; write it as s3://bucket/prefix?region=eu-west-1")
	}
	name, prefix, _ := strings.Cut(location, "/")
	if name == "" {
		return nil, errors.New("the store names no bucket; write it as s3://bucket/prefix")
	}
	if strings.HasSuffix(name, "--x-s3") || strings.HasSuffix(name, "--xa-s3") { // the second is an access point for one
		return nil, fmt.Errorf("%q is an S3 directory bucket, which cannot list keys in order from a start key; use a general purpose bucket for the store", name)
	}
	cfg, err := bucket.ConfigAs(ctx, role, region)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		// Servers other than AWS seldom have a host name for each bucket.
		o.UsePathStyle = o.BaseEndpoint != nil
		// Some store the checksum's framing as content. Create sends Content-MD5, which has none.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.Retryer = retry.AddWithErrorCodes(o.Retryer, "ConditionalRequestConflict")
	})
	return &s3Store{client, name, strings.Trim(prefix, "/")}, nil
}

func (s *s3Store) Create(ctx context.Context, key string, data []byte) error {
	if len(data) > MaxObject {
		return tooLarge(key)
	}
	checksum := md5.Sum(data) // Object Lock rejects a write without a checksum
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &s.bucket, Key: new(path.Join(s.prefix, key)), Body: bytes.NewReader(data), IfNoneMatch: new("*"),
		ContentMD5: new(base64.StdEncoding.EncodeToString(checksum[:])),
	})
	if bucket.Code(err) != "PreconditionFailed" {
		return bucket.Explain(s.bucket, err)
	}
	// When a reply is lost, the SDK's retry meets our own object.
	stored, err := s.Get(ctx, key)
	if err != nil || bytes.Equal(stored, data) {
		return err
	}
	return ErrExists
}

func (s *s3Store) Get(ctx context.Context, key string) ([]byte, error) {
	data, found, err := bucket.Get(ctx, s.client, &s3.GetObjectInput{Bucket: &s.bucket, Key: new(path.Join(s.prefix, key))}, MaxObject)
	switch {
	case errors.Is(err, bucket.ErrTooLarge):
		return nil, tooLarge(key)
	case err == nil && !found:
		return nil, ErrNotFound
	}
	return data, err
}

func (s *s3Store) List(ctx context.Context, dir, after string) ([]string, error) {
	prefix := path.Join(s.prefix, dir) + "/"
	pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{
		Bucket: &s.bucket, Prefix: &prefix, Delimiter: new("/"), StartAfter: new(prefix + after),
	})
	var names []string
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx, bucket.WholeBody)
		if err != nil {
			return nil, bucket.Explain(s.bucket, err)
		}
		for _, object := range page.Contents {
			if name := strings.TrimPrefix(*object.Key, prefix); name > after {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names) // a compatible server may ignore StartAfter, or list in another order
	return names, nil
}
