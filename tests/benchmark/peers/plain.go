// A plain Go crawler: net/http, a parse tree for each page, and one JSON line with its title and links.
// It keeps to the host of its one argument, and knows nothing of robots.txt, delays or resuming.
package main

import (
	"bufio"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/net/html"
)

const fetchers = 20

type page struct {
	URL    string   `json:"url"`
	Status int      `json:"status"`
	Title  string   `json:"title"`
	Links  []string `json:"links"`

	onHost []string
}

var client = http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: fetchers},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (p *page) read(node *html.Node, base *url.URL, listed map[string]bool) {
	for ; node != nil; node = node.NextSibling {
		if node.Type != html.ElementNode {
			continue
		}
		switch {
		case node.Data == "a":
			for _, attribute := range node.Attr {
				if attribute.Key == "href" {
					p.addLink(attribute.Val, base, listed)
				}
			}
		case node.Data == "title" && p.Title == "" && node.FirstChild != nil:
			p.Title = node.FirstChild.Data
		}
		p.read(node.FirstChild, base, listed)
	}
}

func (p *page) addLink(href string, base *url.URL, listed map[string]bool) {
	target, err := base.Parse(strings.TrimSpace(href))
	if err != nil || (target.Scheme != "http" && target.Scheme != "https") {
		return
	}
	target.Fragment = ""
	link := target.String()
	if listed[link] {
		return
	}
	listed[link] = true
	p.Links = append(p.Links, link)
	if target.Host == base.Host {
		p.onHost = append(p.onHost, link)
	}
}

func fetch(address string) *page {
	response, err := client.Get(address)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	result := &page{URL: address, Status: response.StatusCode}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		io.Copy(io.Discard, response.Body)
	} else if document, err := html.Parse(response.Body); err == nil {
		result.read(document.FirstChild, response.Request.URL, map[string]bool{})
	}
	return result
}

func main() {
	// The live heap is so small that the default pace would spend an unfair share of the time collecting.
	debug.SetGCPercent(200)

	// Both channels have room for all that is in flight, so no send ever blocks.
	jobs, results := make(chan string, fetchers), make(chan *page, fetchers)
	for i := 0; i < fetchers; i++ {
		go func() {
			for address := range jobs {
				results <- fetch(address)
			}
		}()
	}

	output := bufio.NewWriter(os.Stdout)
	defer output.Flush()
	encoder := json.NewEncoder(output)
	found, seen := []string{os.Args[1]}, map[string]bool{os.Args[1]: true}
	for started, done := 0, 0; done < len(found); done++ {
		for ; started < len(found) && started-done < fetchers; started++ {
			jobs <- found[started]
		}
		result := <-results
		encoder.Encode(result)
		for _, link := range result.onHost {
			if !seen[link] {
				seen[link] = true
				found = append(found, link)
			}
		}
	}
}
