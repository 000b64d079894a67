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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/issues/1
  response:
    body:
      string: "{\"id\":1,\"url\":\"http://github.localhost/api/v1/repos/o/r/issues/1\",\"html_url\":\"http://github.localhost/o/r/issues/1\",\"number\":1,\"user\":{\"id\":1,\"login\":\"o\",\"login_name\":\"\",\"source_id\":0,\"full_name\":\"\",\"email\":\"o@example.test\",\"avatar_url\":\"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1\",\"html_url\":\"http://github.localhost/o\",\"language\":\"\",\"is_admin\":false,\"last_login\":\"1970-01-01T00:00:00Z\",\"created\":\"2026-12-25T20:59:18Z\",\"restricted\":false,\"active\":true,\"prohibit_login\":false,\"location\":\"\",\"website\":\"\",\"description\":\"\",\"visibility\":\"public\",\"followers_count\":0,\"following_count\":0,\"starred_repos_count\":0,\"username\":\"o\"},\"original_author\":\"\",\"original_author_id\":0,\"title\":\"Cassette\",\"body\":\"Zo\xEB,
        line one\",\"ref\":\"\",\"assets\":[],\"labels\":[],\"milestone\":null,\"assignee\":null,\"assignees\":null,\"state\":\"open\",\"is_locked\":false,\"comments\":1,\"created_at\":\"2026-12-25T20:59:28Z\",\"updated_at\":\"2026-12-25T20:59:33Z\",\"closed_at\":null,\"due_date\":null,\"time_estimate\":0,\"pull_request\":null,\"repository\":{\"id\":1,\"name\":\"r\",\"owner\":\"o\",\"full_name\":\"o/r\"},\"pin_order\":0}\n"
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:33 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/1
  response:
    body:
      string: "{\"id\":1,\"url\":\"http://github.localhost/api/v1/repos/o/r/issues/1\",\"html_url\":\"http://github.localhost/o/r/issues/1\",\"number\":1,\"user\":{\"id\":1,\"login\":\"o\",\"login_name\":\"\",\"source_id\":0,\"full_name\":\"\",\"email\":\"o@example.test\",\"avatar_url\":\"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1\",\"html_url\":\"http://github.localhost/o\",\"language\":\"\",\"is_admin\":false,\"last_login\":\"1970-01-01T00:00:00Z\",\"created\":\"2026-12-25T20:59:18Z\",\"restricted\":false,\"active\":true,\"prohibit_login\":false,\"location\":\"\",\"website\":\"\",\"description\":\"\",\"visibility\":\"public\",\"followers_count\":0,\"following_count\":0,\"starred_repos_count\":0,\"username\":\"o\"},\"original_author\":\"\",\"original_author_id\":0,\"title\":\"Cassette\",\"body\":\"Zo\xEB,
        line one\",\"ref\":\"\",\"assets\":[],\"labels\":[],\"milestone\":null,\"assignee\":null,\"assignees\":null,\"state\":\"open\",\"is_locked\":false,\"comments\":1,\"created_at\":\"2026-12-25T20:59:28Z\",\"updated_at\":\"2026-12-25T20:59:33Z\",\"closed_at\":null,\"due_date\":null,\"time_estimate\":0,\"pull_request\":null,\"repository\":{\"id\":1,\"name\":\"r\",\"owner\":\"o\",\"full_name\":\"o/r\"},\"pin_order\":0}\n"
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:33 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/issues/1/comments?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"html_url":"http://github.localhost/o/r/issues/1#issuecomment-1","pull_request_url":"","issue_url":"http://github.localhost/o/r/issues/1","user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"original_author":"","original_author_id":0,"body":"Seen
        again.","assets":[],"created_at":"2026-12-25T20:59:33Z","updated_at":"2026-12-25T20:59:33Z"}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:33 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/1/comments?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"html_url":"http://github.localhost/o/r/issues/1#issuecomment-1","pull_request_url":"","issue_url":"http://github.localhost/o/r/issues/1","user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"original_author":"","original_author_id":0,"body":"Seen
        again.","assets":[],"created_at":"2026-12-25T20:59:33Z","updated_at":"2026-12-25T20:59:33Z"}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:33 GMT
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
    uri: http://127.0.0.1:37679/api/v1/user
  response:
    body:
      string: '{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"}

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:34 GMT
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
      - Fri, 25 Dec 2026 20:59:34 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/issues/comments/1
  response:
    body:
      string: '{"id":1,"html_url":"http://github.localhost/o/r/issues/1#issuecomment-1","pull_request_url":"","issue_url":"http://github.localhost/o/r/issues/1","user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"original_author":"","original_author_id":0,"body":"Seen
        again.","assets":[],"created_at":"2026-12-25T20:59:33Z","updated_at":"2026-12-25T20:59:33Z"}

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:34 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/comments/1
  response:
    body:
      string: '{"id":1,"html_url":"http://github.localhost/o/r/issues/1#issuecomment-1","pull_request_url":"","issue_url":"http://github.localhost/o/r/issues/1","user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"original_author":"","original_author_id":0,"body":"Seen
        again.","assets":[],"created_at":"2026-12-25T20:59:33Z","updated_at":"2026-12-25T20:59:33Z"}

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:34 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/issues/1
  response:
    body:
      string: "{\"id\":1,\"url\":\"http://github.localhost/api/v1/repos/o/r/issues/1\",\"html_url\":\"http://github.localhost/o/r/issues/1\",\"number\":1,\"user\":{\"id\":1,\"login\":\"o\",\"login_name\":\"\",\"source_id\":0,\"full_name\":\"\",\"email\":\"o@example.test\",\"avatar_url\":\"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1\",\"html_url\":\"http://github.localhost/o\",\"language\":\"\",\"is_admin\":false,\"last_login\":\"1970-01-01T00:00:00Z\",\"created\":\"2026-12-25T20:59:18Z\",\"restricted\":false,\"active\":true,\"prohibit_login\":false,\"location\":\"\",\"website\":\"\",\"description\":\"\",\"visibility\":\"public\",\"followers_count\":0,\"following_count\":0,\"starred_repos_count\":0,\"username\":\"o\"},\"original_author\":\"\",\"original_author_id\":0,\"title\":\"Cassette\",\"body\":\"Zo\xEB,
        line one\",\"ref\":\"\",\"assets\":[],\"labels\":[],\"milestone\":null,\"assignee\":null,\"assignees\":null,\"state\":\"open\",\"is_locked\":false,\"comments\":1,\"created_at\":\"2026-12-25T20:59:28Z\",\"updated_at\":\"2026-12-25T20:59:33Z\",\"closed_at\":null,\"due_date\":null,\"time_estimate\":0,\"pull_request\":null,\"repository\":{\"id\":1,\"name\":\"r\",\"owner\":\"o\",\"full_name\":\"o/r\"},\"pin_order\":0}\n"
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:34 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/1
  response:
    body:
      string: "{\"id\":1,\"url\":\"http://github.localhost/api/v1/repos/o/r/issues/1\",\"html_url\":\"http://github.localhost/o/r/issues/1\",\"number\":1,\"user\":{\"id\":1,\"login\":\"o\",\"login_name\":\"\",\"source_id\":0,\"full_name\":\"\",\"email\":\"o@example.test\",\"avatar_url\":\"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1\",\"html_url\":\"http://github.localhost/o\",\"language\":\"\",\"is_admin\":false,\"last_login\":\"1970-01-01T00:00:00Z\",\"created\":\"2026-12-25T20:59:18Z\",\"restricted\":false,\"active\":true,\"prohibit_login\":false,\"location\":\"\",\"website\":\"\",\"description\":\"\",\"visibility\":\"public\",\"followers_count\":0,\"following_count\":0,\"starred_repos_count\":0,\"username\":\"o\"},\"original_author\":\"\",\"original_author_id\":0,\"title\":\"Cassette\",\"body\":\"Zo\xEB,
        line one\",\"ref\":\"\",\"assets\":[],\"labels\":[],\"milestone\":null,\"assignee\":null,\"assignees\":null,\"state\":\"open\",\"is_locked\":false,\"comments\":1,\"created_at\":\"2026-12-25T20:59:28Z\",\"updated_at\":\"2026-12-25T20:59:33Z\",\"closed_at\":null,\"due_date\":null,\"time_estimate\":0,\"pull_request\":null,\"repository\":{\"id\":1,\"name\":\"r\",\"owner\":\"o\",\"full_name\":\"o/r\"},\"pin_order\":0}\n"
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:34 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/issues/1/comments?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"html_url":"http://github.localhost/o/r/issues/1#issuecomment-1","pull_request_url":"","issue_url":"http://github.localhost/o/r/issues/1","user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"original_author":"","original_author_id":0,"body":"Seen
        again.","assets":[],"created_at":"2026-12-25T20:59:33Z","updated_at":"2026-12-25T20:59:33Z"}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:34 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/1/comments?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"html_url":"http://github.localhost/o/r/issues/1#issuecomment-1","pull_request_url":"","issue_url":"http://github.localhost/o/r/issues/1","user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"original_author":"","original_author_id":0,"body":"Seen
        again.","assets":[],"created_at":"2026-12-25T20:59:33Z","updated_at":"2026-12-25T20:59:33Z"}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:34 GMT
    status:
      code: 200
      message: OK
version: 1
