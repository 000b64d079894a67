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
    uri: http://api.github.localhost/repos/o/r/issues?direction=desc&page=1&per_page=100&sort=created&state=all
  response:
    body:
      string: '[{"id": 1004, "node_id": "PR_1004", "number": 3, "html_url": "http://github.localhost/o/r/pull/3",
        "url": "http://api.github.localhost/repos/o/r/issues/3", "title": "Cassette
        1798192440", "body": "Details.", "state": "open", "locked": false, "user":
        {"login": "monalisa", "id": 70472, "node_id": "U_monalisa", "type": "User",
        "html_url": "http://github.localhost/monalisa"}, "milestone": null, "labels":
        [], "assignees": [], "created_at": "2026-12-25T09:54:03Z", "updated_at": "2026-12-25T09:54:03Z",
        "closed_at": null, "repository_url": "http://api.github.localhost/repos/o/r",
        "comments": 0, "pull_request": {"url": "http://api.github.localhost/repos/o/r/pulls/3",
        "html_url": "http://github.localhost/o/r/pull/3"}}, {"id": 1002, "node_id":
        "I_1002", "number": 2, "html_url": "http://github.localhost/o/r/issues/2",
        "url": "http://api.github.localhost/repos/o/r/issues/2", "title": "Cassette
        1798192440", "body": "Zo\u00eb, line one", "state": "open", "locked": false,
        "user": {"login": "monalisa", "id": 70472, "node_id": "U_monalisa", "type":
        "User", "html_url": "http://github.localhost/monalisa"}, "milestone": null,
        "labels": [], "assignees": [], "created_at": "2026-12-25T09:54:00Z", "updated_at":
        "2026-12-25T09:54:02Z", "closed_at": null, "repository_url": "http://api.github.localhost/repos/o/r",
        "comments": 1}, {"id": 1001, "node_id": "I_1001", "number": 1, "html_url":
        "http://github.localhost/o/r/issues/1", "url": "http://api.github.localhost/repos/o/r/issues/1",
        "title": "Older issue", "body": null, "state": "open", "locked": false, "user":
        {"login": "monalisa", "id": 70472, "node_id": "U_monalisa", "type": "User",
        "html_url": "http://github.localhost/monalisa"}, "milestone": null, "labels":
        [], "assignees": [], "created_at": "2026-12-25T07:24:00Z", "updated_at": "2026-12-25T07:24:00Z",
        "closed_at": null, "repository_url": "http://api.github.localhost/repos/o/r",
        "comments": 0}]'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:05 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/4
  response:
    body:
      string: '{"message": "Not Found", "documentation_url": "https://docs.github.com/rest",
        "status": "404"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:05 GMT
    status:
      code: 404
      message: Not Found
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
    uri: http://api.github.localhost/repos/o/r/issues/5
  response:
    body:
      string: '{"message": "Not Found", "documentation_url": "https://docs.github.com/rest",
        "status": "404"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:05 GMT
    status:
      code: 404
      message: Not Found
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
    uri: http://api.github.localhost/repos/o/r/issues/6
  response:
    body:
      string: '{"message": "Not Found", "documentation_url": "https://docs.github.com/rest",
        "status": "404"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:05 GMT
    status:
      code: 404
      message: Not Found
version: 1
