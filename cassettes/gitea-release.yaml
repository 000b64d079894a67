interactions:
- request:
    body: ''
    headers:
      Accept:
      - application/vnd.github+json
      Accept-Encoding:
      - gzip, deflate
      Cache-Control:
      - no-cache
      Host:
      - api.github.localhost
    method: GET
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/releases?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:39 GMT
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
      string: '[{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      Accept:
      - application/vnd.github+json
      Accept-Encoding:
      - gzip, deflate
      Cache-Control:
      - no-cache
      Host:
      - api.github.localhost
    method: GET
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/releases/tags/v1
  response:
    body:
      string: '{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:39 GMT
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
    uri: http://api.github.localhost/repos/o/r/releases/tags/v1
  response:
    body:
      string: '{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query":"query($owner: String!, $name: String!, $tag: String!) {\n    repository(owner:
      $owner, name: $name) { release(tagName: $tag) { databaseId } }\n}","variables":{"owner":"o","name":"r","tag":"v1"}}'
    headers:
      Accept:
      - application/vnd.github+json
      Accept-Encoding:
      - gzip, deflate
      Cache-Control:
      - no-cache
      Content-Type:
      - application/json
      Host:
      - api.github.localhost
    method: POST
    uri: http://127.0.0.1:37679/api/v1/graphql
  response:
    body:
      string: '404 page not found

        '
    headers:
      Content-Type:
      - text/plain; charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 404
      message: Not Found
- request:
    body: '{"query":"query($owner: String!, $name: String!, $tag: String!) {\n    repository(owner:
      $owner, name: $name) { release(tagName: $tag) { databaseId } }\n}","variables":{"owner":"o","name":"r","tag":"v1"}}'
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
      - '204'
      content-type:
      - application/json
      host:
      - api.github.localhost
    method: POST
    uri: http://api.github.localhost/graphql
  response:
    body:
      string: '404 page not found

        '
    headers:
      content-type:
      - text/plain; charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 404
      message: Not Found
- request:
    body: ''
    headers:
      Accept:
      - application/vnd.github+json
      Accept-Encoding:
      - gzip, deflate
      Cache-Control:
      - no-cache
      Host:
      - api.github.localhost
    method: GET
    uri: http://127.0.0.1:37679/api/v1/user
  response:
    body:
      string: '{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"}

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:39 GMT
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
      string: '{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"}

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      Accept:
      - application/vnd.github+json
      Accept-Encoding:
      - gzip, deflate
      Cache-Control:
      - no-cache
      Host:
      - api.github.localhost
    method: GET
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/releases?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:39 GMT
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
      string: '[{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 200
      message: OK
- request:
    body: ''
    headers:
      Accept:
      - application/vnd.github+json
      Accept-Encoding:
      - gzip, deflate
      Cache-Control:
      - no-cache
      Host:
      - api.github.localhost
    method: GET
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/releases/tags/v1
  response:
    body:
      string: '{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:39 GMT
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
    uri: http://api.github.localhost/repos/o/r/releases/tags/v1
  response:
    body:
      string: '{"id":1,"tag_name":"v1","target_commitish":"main","name":"","body":"Notes.","url":"http://github.localhost/api/v1/repos/o/r/releases/1","html_url":"http://github.localhost/o/r/releases/tag/v1","tarball_url":"http://github.localhost/o/r/archive/v1.tar.gz","zipball_url":"http://github.localhost/o/r/archive/v1.zip","upload_url":"http://github.localhost/api/v1/repos/o/r/releases/1/assets","draft":true,"prerelease":false,"created_at":"2026-12-25T20:59:39Z","published_at":"2026-12-25T20:59:39Z","author":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"assets":[]}

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:39 GMT
    status:
      code: 200
      message: OK
version: 1
