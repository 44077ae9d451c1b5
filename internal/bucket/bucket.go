// Package bucket reads S3 objects and explains S3's errors, for the store and for states alike.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

// NewHTTPClient returns the client that Config uses by default.
func NewHTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		endOnSilence(t)
		t.MaxIdleConnsPerHost = 64
	})
}

// Config loads the SDK's usual settings, then options. A region is not required.
func Config(ctx context.Context, options ...func(*config.LoadOptions) error) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, append([]func(*config.LoadOptions) error{
		config.WithDefaultRegion("us-east-1"), config.WithHTTPClient(NewHTTPClient()), config.WithLogger(logging.Nop{}),
		WithSTS(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"))),
	}, options...)...)
	if err != nil {
		return cfg, fmt.Errorf("cannot load the AWS settings: %w; check AWS_PROFILE and the shared config files", err)
	}
	// Each client would otherwise copy the transport, and with it lose the open connections.
	if buildable, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		cfg.HTTPClient = buildable.Freeze()
	}
	return cfg, nil
}

var (
	// ErrTooLarge is returned by Get for an object past its limit.
	ErrTooLarge = errors.New("object too large")
	// ErrRefused is wrapped by the error for credentials that are wrong or have expired.
	ErrRefused = errors.New("the credentials were refused")
)

// Get reads an object of at most limit bytes. Only NoSuchKey means that it is
// absent: a 403 can hide an object that exists.
func Get(ctx context.Context, client *s3.Client, in *s3.GetObjectInput, limit int64) (data []byte, found bool, err error) {
	for attempt := 1; ; attempt++ { // the SDK's retries end where the body begins
		data, found, err = get(ctx, client, in, limit)
		if err == nil || !found || errors.Is(err, ErrTooLarge) || attempt >= client.Options().Retryer.MaxAttempts() {
			return data, found, err
		}
	}
}

// WholeBody makes a client try again for an answer that is cut.
func WholeBody(o *s3.Options) { o.Retryer = cutRetryer{o.Retryer} }

type cutRetryer struct{ aws.Retryer }

func (r cutRetryer) IsErrorRetryable(err error) bool {
	_, cut := errors.AsType[*smithy.DeserializationError](err)
	return cut || r.Retryer.IsErrorRetryable(err)
}

func get(ctx context.Context, client *s3.Client, in *s3.GetObjectInput, limit int64) (data []byte, found bool, err error) {
	out, err := client.GetObject(ctx, in, WholeBody)
	if Code(err) == "NoSuchKey" {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, Explain(*in.Bucket, err)
	}
	defer out.Body.Close()
	if aws.ToInt64(out.ContentLength) > limit {
		return nil, true, ErrTooLarge
	}
	data, err = io.ReadAll(io.LimitReader(out.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, true, ErrTooLarge
	}
	return data, true, Explain(*in.Bucket, err)
}

// Code returns S3's code for an error, or "".
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Explain turns an SDK error into one line with the cause and the next step.
func Explain(bucket string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if refusal, ok := errors.AsType[*RoleError](err); ok {
		return refusal
	}
	switch code := Code(err); code {
	case "NoSuchBucket":
		return fmt.Errorf("bucket %q does not exist; create it, or correct its name or the endpoint", bucket)
	case "AccessDenied", "Forbidden", "AllAccessDisabled":
		return fmt.Errorf("access denied to bucket %q; allow these credentials s3:GetObject and s3:ListBucket, and s3:PutObject on a store", bucket)
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "InvalidTokenId":
		return fmt.Errorf("access denied to bucket %q: %w (%s); renew or correct them", bucket, ErrRefused, code)
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return fmt.Errorf("bucket %q is in another region; set AWS_REGION to the bucket's, or end a store's address in ?region=NAME", bucket)
	}
	if lacksCredentials(err) {
		return fmt.Errorf("no AWS credentials for bucket %q; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", bucket)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("cannot reach bucket %q: %w; check the endpoint and the network, then try again", bucket, failure)
	}
	return fmt.Errorf("bucket %q: %w; check the credentials and the endpoint, then try again", bucket, err)
}

// lacksCredentials reports whether the SDK's search for credentials ran to its end, the instance's metadata.
func lacksCredentials(err error) bool {
	failure, ok := errors.AsType[*smithy.OperationError](err)
	return ok && (failure.ServiceID == "ec2imds" || lacksCredentials(failure.Err))
}

// Cause returns the part of an SDK error that says what went wrong.
func Cause(err error) string {
	if lacksCredentials(err) {
		return "the job has no AWS credentials"
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Error()
	}
	return err.Error()
}
