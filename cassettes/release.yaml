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
    uri: http://api.github.localhost/repos/o/r/releases?page=1&per_page=100
  response:
    body:
      string: '[{"id": 1006, "node_id": "RE_1006", "url": "http://api.github.localhost/repos/o/r/releases/1006",
        "html_url": "http://github.localhost/o/r/releases/tag/untagged-000000000000000003ee",
        "upload_url": "http://uploads.github.localhost/repos/o/r/releases/1006/assets{?name,label}",
        "tag_name": "cassette-1798192440", "target_commitish": "main", "name": null,
        "body": "Notes.", "draft": true, "prerelease": false, "author": {"login":
        "monalisa", "id": 70472, "node_id": "U_monalisa", "type": "User", "html_url":
        "http://github.localhost/monalisa"}, "published_at": null, "created_at": "2026-12-25T09:54:04Z",
        "assets": []}]'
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
    uri: http://api.github.localhost/repos/o/r/releases/tags/cassette-1798192440
  response:
    body:
      string: '{"message": "Not Found", "documentation_url": "https://docs.github.com/rest",
        "status": "404"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 404
      message: Not Found
- request:
    body: '{"query":"query($owner: String!, $name: String!, $tag: String!) {\n    repository(owner:
      $owner, name: $name) { release(tagName: $tag) { databaseId } }\n}","variables":{"owner":"o","name":"r","tag":"cassette-1798192440"}}'
    headers:
      accept:
      - application/vnd.github+json
      accept-encoding:
      - gzip, deflate
      cache-control:
      - no-cache
      connection:
      - keep-alive
      content-length:
      - '221'
      content-type:
      - application/json
      host:
      - api.github.localhost
    method: POST
    uri: http://api.github.localhost/graphql
  response:
    body:
      string: '{"data": {"repository": {"release": {"databaseId": 1006}}}}'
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
    uri: http://api.github.localhost/repos/o/r/releases?page=1&per_page=100
  response:
    body:
      string: '[{"id": 1006, "node_id": "RE_1006", "url": "http://api.github.localhost/repos/o/r/releases/1006",
        "html_url": "http://github.localhost/o/r/releases/tag/untagged-000000000000000003ee",
        "upload_url": "http://uploads.github.localhost/repos/o/r/releases/1006/assets{?name,label}",
        "tag_name": "cassette-1798192440", "target_commitish": "main", "name": null,
        "body": "Notes.", "draft": true, "prerelease": false, "author": {"login":
        "monalisa", "id": 70472, "node_id": "U_monalisa", "type": "User", "html_url":
        "http://github.localhost/monalisa"}, "published_at": null, "created_at": "2026-12-25T09:54:04Z",
        "assets": []}]'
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
    uri: http://api.github.localhost/repos/o/r/releases/tags/cassette-1798192440
  response:
    body:
      string: '{"message": "Not Found", "documentation_url": "https://docs.github.com/rest",
        "status": "404"}'
    headers:
      content-type:
      - application/json; charset=utf-8
      date:
      - Fri, 25 Dec 2026 09:54:04 GMT
    status:
      code: 404
      message: Not Found
version: 1
