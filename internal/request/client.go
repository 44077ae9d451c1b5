package request

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/go-retryablehttp"
)

// A client speaks JSON to either host: they page and limit alike.
type client struct {
	base          string
	header, token string // the token's header, and its whole value
	hint          string // what to do when access is refused

	cache sync.Map // address -> cachedList
}

// A cachedList is a response for conditional requests. GitHub does not count a 304 against
// the rate limit, which matters since the approvals are listed once for each stored plan.
type cachedList struct {
	etag string
	body []byte
}

const pageSize = 100

func (c *client) api() *client { return c }

func (c *client) online() bool { return c.base != "" && c.token != "" }

var errNotFound = errors.New("the host answered 404")

// maxWait is the longest that a job waits for a rate limit to end.
const maxWait = 2 * time.Minute

// limited returns how long a response says to wait, if it is a rate limit.
func limited(resp *http.Response) (time.Duration, bool) {
	if resp == nil || resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if reset, err := strconv.ParseInt(resp.Header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && resp.Header.Get("X-Ratelimit-Remaining") == "0" {
		return time.Until(time.Unix(reset+1, 0)), true
	}
	// A secondary limit may show only in the text, which is put back for the next reader.
	text, _ := io.ReadAll(io.LimitReader(resp.Body, 4096)) // the status is an error in any case
	resp.Body.Close()
	resp.Body = io.NopCloser(bytes.NewReader(text))
	return time.Minute, resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(text, []byte("secondary rate limit"))
}

func (c *client) transport(method string) *retryablehttp.Client {
	t := retryablehttp.NewClient()
	t.Logger, t.ErrorHandler, t.RetryMax, t.RetryWaitMin = nil, retryablehttp.PassthroughErrorHandler, 3, 250*time.Millisecond
	t.HTTPClient.Timeout = 30 * time.Second
	t.HTTPClient.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if len(via) > 3 || next.Method != method || !c.owns(next.URL.String()) {
			return http.ErrUseLastResponse
		}
		return nil
	}
	t.CheckRetry = func(ctx context.Context, resp *http.Response, err error) (bool, error) {
		if wait, ok := limited(resp); ok || method == http.MethodPost { // a post that failed may still have made a comment
			return ok && wait <= maxWait, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, resp, err)
	}
	t.Backoff = func(least, most time.Duration, attempt int, resp *http.Response) time.Duration {
		if wait, ok := limited(resp); ok {
			return wait
		}
		return min(retryablehttp.DefaultBackoff(least, most, attempt, resp), maxWait)
	}
	return t
}

// owns reports whether the token is meant for an address.
func (c *client) owns(address string) bool { return strings.HasPrefix(address, c.base+"/") }

var nextLink = regexp.MustCompile(`<([^>]+)>;\s*rel="next"`)

// do makes one call, and returns the query of the next page, if there is one.
func (c *client) do(ctx context.Context, method, path string, in, out any) (next string, err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return "", err
		}
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return "", err
	}
	req.Header.Set(c.header, c.token)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "plangate")
	req.Header.Set("X-GitHub-Api-Version", "2022-11-28") // later ones do not name a request's merge commit
	entry, _ := c.cache.Load(path)
	cached, isCached := entry.(cachedList)
	if isCached && method == http.MethodGet {
		req.Header.Set("If-None-Match", cached.etag)
	}
	t := c.transport(method)
	defer t.HTTPClient.CloseIdleConnections()
	resp, err := t.Do(req)
	if err != nil {
		return "", fmt.Errorf("%w; run the job again", err)
	}
	defer resp.Body.Close()
	switch wait, isLimit := limited(resp); {
	case isCached && resp.StatusCode == http.StatusNotModified:
		return "", json.Unmarshal(cached.body, out)
	case isLimit:
		return "", fmt.Errorf("the host's rate limit is used up; run the job again in %s", wait.Round(time.Second))
	case resp.StatusCode == http.StatusNotFound:
		return "", fmt.Errorf("%w; %s", errNotFound, c.hint)
	case resp.StatusCode == http.StatusUnauthorized, resp.StatusCode == http.StatusForbidden:
		return "", fmt.Errorf("the host answered %d; %s", resp.StatusCode, c.hint)
	case resp.StatusCode >= http.StatusMultipleChoices:
		return "", fmt.Errorf("the host answered %d; run the job again", resp.StatusCode)
	case out == nil:
		return "", nil
	}
	if body, err = io.ReadAll(io.LimitReader(resp.Body, 256<<20)); err != nil {
		return "", fmt.Errorf("cannot read the response of %s: %w; run the job again", c.base, err)
	}
	if json.Unmarshal(body, out) != nil {
		return "", fmt.Errorf("the answer of %s is not what its API documents; check that address", c.base)
	}
	// Only the query is taken: behind a proxy the link names another host.
	if match := nextLink.FindStringSubmatch(resp.Header.Get("Link")); match != nil {
		link, err := url.Parse(match[1])
		if err != nil {
			return "", err
		}
		return link.RawQuery, nil
	}
	// A full page is not cached: it keeps its ETag when an item is added on the next page.
	var items []jsontext.Value
	if etag := resp.Header.Get("ETag"); etag != "" && json.Unmarshal(body, &items) == nil && len(items) < pageSize {
		c.cache.Store(path, cachedList{etag, body})
	}
	return "", nil
}

func (c *client) get(ctx context.Context, path string, out any) error {
	_, err := c.do(ctx, http.MethodGet, path, nil, out)
	return err
}

func (c *client) send(ctx context.Context, method, path, text string) error {
	_, err := c.do(ctx, method, path, commentBody{text}, nil)
	return err
}

// list returns the items of every page. path may have a query.
func list[T any](ctx context.Context, c *client, path string) (all []T, err error) {
	path, filter, _ := strings.Cut(path, "?")
	requested := map[string]bool{}
	for query := strings.TrimPrefix(fmt.Sprint(filter, "&per_page=", pageSize), "&"); query != ""; {
		if requested[query] {
			return nil, fmt.Errorf("the pagination of %s repeats the page %q; check the proxy in front of %s", path, query, c.base)
		}
		requested[query] = true
		var page []T
		if query, err = c.do(ctx, http.MethodGet, path+"?"+query, nil, &page); err != nil {
			return nil, err
		}
		all = append(all, page...)
	}
	return all, nil
}

func newClient(base, header, token, hint string) *client {
	return &client{base: strings.TrimRight(base, "/"), header: header, token: token, hint: hint}
}
