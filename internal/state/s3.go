package state

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"plangate/internal/bucket"
)

// readS3 reads a state directly, or through the engine if it has a setting that awsSettings lacks.
func (r *Reader) readS3(ctx context.Context, l Location, access Access) (data []byte, err error) {
	settings, resolver := r.resolveAWS(ctx, l, access)
	if unsupported := slices.Concat(resolver.unsupportedArguments, resolver.unsupportedVariables); len(unsupported) > 0 {
		l.Config, access.Env = resolver.makePathsAbsolute(l.Config)
		if data, err = r.pull(ctx, l, access); err != nil {
			return nil, fmt.Errorf("only the engine supports %s, and %w", strings.Join(unsupported, ", "), err)
		}
		return data, nil
	}
	in := &s3.GetObjectInput{Bucket: new(l.get("bucket")), Key: new(l.s3Key())}
	if settings.Encrypt && settings.CustomerKey != "" {
		raw, _ := base64.StdEncoding.DecodeString(settings.CustomerKey) // S3 refuses a bad one
		sum := md5.Sum(raw)
		in.SSECustomerAlgorithm, in.SSECustomerKey, in.SSECustomerKeyMD5 = new("AES256"), &settings.CustomerKey, new(base64.StdEncoding.EncodeToString(sum[:]))
	}
	err = r.callAWS(ctx, settings, true, func(cfg aws.Config) (err error) {
		client := s3.NewFromConfig(cfg, func(o *s3.Options) {
			o.UsePathStyle = settings.PathStyle
			settings.setEndpoint(settings.S3Endpoint, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
		})
		data, _, err = bucket.Get(ctx, client, in, MaxSize)
		return err
	})
	if errors.Is(err, bucket.ErrTooLarge) {
		err = errTooLarge
	}
	return data, err
}
