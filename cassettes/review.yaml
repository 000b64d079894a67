interactions:
- request:
    body: ''
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      host:
      - api.github.localhost
    method: GET
    uri: http://api.github.localhost/repos/o/r/pulls/3/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id": 1005, "node_id": "PRR_1005", "html_url": "http://github.localhost/o/r/pull/3#pullrequestreview-1005",
        "state": "COMMENTED", "body": "Fine.", "user": {"login": "monalisa", "id":
        70472, "node_id": "U_monalisa", "type": "User", "html_url": "http://github.localhost/monalisa"},
        "commit_id": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "submitted_at": "2026-12-25T09:54:03Z"}]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      host:
      - api.github.localhost
    method: GET
    uri: http://api.github.localhost/user
  response:
    body:
      string: '{"login": "monalisa", "id": 70472, "node_id": "U_monalisa", "type":
        "User", "html_url": "http://github.localhost/monalisa"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      host:
      - api.github.localhost
    method: GET
    uri: http://api.github.localhost/repos/o/r/pulls/3/reviews/1005
  response:
    body:
      string: '{"id": 1005, "node_id": "PRR_1005", "html_url": "http://github.localhost/o/r/pull/3#pullrequestreview-1005",
        "state": "COMMENTED", "body": "Fine.", "user": {"login": "monalisa", "id":
        70472, "node_id": "U_monalisa", "type": "User", "html_url": "http://github.localhost/monalisa"},
        "commit_id": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "submitted_at": "2026-12-25T09:54:03Z"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      host:
      - api.github.localhost
    method: GET
    uri: http://api.github.localhost/repos/o/r/pulls/3
  response:
    body:
      string: '{"id": 1004, "node_id": "PR_1004", "number": 3, "html_url": "http://github.localhost/o/r/pull/3",
        "url": "http://api.github.localhost/repos/o/r/pulls/3", "title": "Cassette
        1798192440", "body": "Details.", "state": "open", "locked": false, "user":
        {"login": "monalisa", "id": 70472, "node_id": "U_monalisa", "type": "User",
        "html_url": "http://github.localhost/monalisa"}, "milestone": null, "labels":
        [], "assignees": [], "created_at": "2026-12-25T09:54:03Z", "updated_at": "2026-12-25T09:54:03Z",
        "closed_at": null, "head": {"label": "o:topic", "ref": "topic", "sha": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
        "user": {"login": "o", "id": 111, "node_id": "U_o", "type": "User", "html_url":
        "http://github.localhost/o"}, "repo": {"full_name": "o/r"}}, "base": {"label":
        "o:main", "ref": "main", "sha": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
        "user": {"login": "o", "id": 111, "node_id": "U_o", "type": "User", "html_url":
        "http://github.localhost/o"}, "repo": {"full_name": "o/r"}}, "draft": false,
        "merged_at": null, "comments": 0, "requested_reviewers": []}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      host:
      - api.github.localhost
    method: GET
    uri: http://api.github.localhost/repos/o/r/pulls/3/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id": 1005, "node_id": "PRR_1005", "html_url": "http://github.localhost/o/r/pull/3#pullrequestreview-1005",
        "state": "COMMENTED", "body": "Fine.", "user": {"login": "monalisa", "id":
        70472, "node_id": "U_monalisa", "type": "User", "html_url": "http://github.localhost/monalisa"},
        "commit_id": "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "submitted_at": "2026-12-25T09:54:03Z"}]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      host:
      - api.github.localhost
    method: GET
    uri: http://api.github.localhost/repos/o/r/issues/3/comments?page=1&per_page=100
  response:
    body:
      string: '[]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 200
      message: OK
version: 1
