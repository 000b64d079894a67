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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/pulls/2/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"team":null,"state":"COMMENT","body":"Fine.","commit_id":"8e038b67b6ebfebbbda078483a898e1c8902d9af","stale":false,"official":false,"dismissed":false,"comments_count":0,"submitted_at":"2026-12-25T20:59:37Z","updated_at":"2026-12-25T20:59:37Z","html_url":"http://github.localhost/o/r/pulls/2#issuecomment-3","pull_request_url":"http://github.localhost/o/r/pulls/2"}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://api.github.localhost/repos/o/r/pulls/2/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"team":null,"state":"COMMENT","body":"Fine.","commit_id":"8e038b67b6ebfebbbda078483a898e1c8902d9af","stale":false,"official":false,"dismissed":false,"comments_count":0,"submitted_at":"2026-12-25T20:59:37Z","updated_at":"2026-12-25T20:59:37Z","html_url":"http://github.localhost/o/r/pulls/2#issuecomment-3","pull_request_url":"http://github.localhost/o/r/pulls/2"}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
      - Fri, 25 Dec 2026 20:59:38 GMT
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
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/pulls/2/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"team":null,"state":"COMMENT","body":"Fine.","commit_id":"8e038b67b6ebfebbbda078483a898e1c8902d9af","stale":false,"official":false,"dismissed":false,"comments_count":0,"submitted_at":"2026-12-25T20:59:37Z","updated_at":"2026-12-25T20:59:37Z","html_url":"http://github.localhost/o/r/pulls/2#issuecomment-3","pull_request_url":"http://github.localhost/o/r/pulls/2"}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://api.github.localhost/repos/o/r/pulls/2/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"team":null,"state":"COMMENT","body":"Fine.","commit_id":"8e038b67b6ebfebbbda078483a898e1c8902d9af","stale":false,"official":false,"dismissed":false,"comments_count":0,"submitted_at":"2026-12-25T20:59:37Z","updated_at":"2026-12-25T20:59:37Z","html_url":"http://github.localhost/o/r/pulls/2#issuecomment-3","pull_request_url":"http://github.localhost/o/r/pulls/2"}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/pulls/2
  response:
    body:
      string: '{"id":1,"url":"http://github.localhost/o/r/pulls/2","number":2,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"title":"Cassette","body":"Details.","labels":[],"milestone":null,"assignee":null,"assignees":[],"requested_reviewers":[{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"}],"requested_reviewers_teams":[],"state":"open","draft":false,"is_locked":false,"comments":0,"review_comments":1,"additions":1,"deletions":0,"changed_files":1,"html_url":"http://github.localhost/o/r/pulls/2","diff_url":"http://github.localhost/o/r/pulls/2.diff","patch_url":"http://github.localhost/o/r/pulls/2.patch","mergeable":true,"merged":false,"merged_at":null,"merge_commit_sha":null,"merged_by":null,"allow_maintainer_edit":false,"base":{"label":"main","ref":"main","sha":"e052d780585370518c46c0f3d3d0fb901b1a081e","repo_id":1,"repo":{"id":1,"owner":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"name":"r","full_name":"o/r","description":"","empty":false,"private":false,"fork":false,"template":false,"mirror":false,"size":25,"language":"","languages_url":"http://github.localhost/api/v1/repos/o/r/languages","html_url":"http://github.localhost/o/r","url":"http://github.localhost/api/v1/repos/o/r","link":"","ssh_url":"nobody@github.localhost:o/r.git","clone_url":"http://github.localhost/o/r.git","original_url":"","website":"","stars_count":0,"forks_count":0,"watchers_count":1,"open_issues_count":1,"open_pr_counter":1,"release_counter":0,"default_branch":"main","archived":false,"created_at":"2026-12-25T20:59:24Z","updated_at":"2026-12-25T20:59:29Z","archived_at":"1970-01-01T00:00:00Z","permissions":{"admin":true,"push":true,"pull":true},"has_code":true,"has_issues":true,"internal_tracker":{"enable_time_tracker":true,"allow_only_contributors_to_track_time":true,"enable_issue_dependencies":true},"has_wiki":true,"has_pull_requests":true,"has_projects":true,"projects_mode":"all","has_releases":true,"has_packages":true,"has_actions":false,"ignore_whitespace_conflicts":false,"allow_merge_commits":true,"allow_rebase":true,"allow_rebase_explicit":true,"allow_squash_merge":true,"allow_fast_forward_only_merge":true,"allow_rebase_update":true,"allow_manual_merge":false,"autodetect_manual_merge":false,"default_delete_branch_after_merge":false,"default_merge_style":"merge","default_allow_maintainer_edit":false,"avatar_url":"","internal":false,"mirror_interval":"","object_format_name":"sha1","mirror_updated":"0001-01-01T00:00:00Z","topics":[],"licenses":[]}},"head":{"label":"topic","ref":"topic","sha":"8e038b67b6ebfebbbda078483a898e1c8902d9af","repo_id":1,"repo":{"id":1,"owner":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"name":"r","full_name":"o/r","description":"","empty":false,"private":false,"fork":false,"template":false,"mirror":false,"size":25,"language":"","languages_url":"http://github.localhost/api/v1/repos/o/r/languages","html_url":"http://github.localhost/o/r","url":"http://github.localhost/api/v1/repos/o/r","link":"","ssh_url":"nobody@github.localhost:o/r.git","clone_url":"http://github.localhost/o/r.git","original_url":"","website":"","stars_count":0,"forks_count":0,"watchers_count":1,"open_issues_count":1,"open_pr_counter":1,"release_counter":0,"default_branch":"main","archived":false,"created_at":"2026-12-25T20:59:24Z","updated_at":"2026-12-25T20:59:29Z","archived_at":"1970-01-01T00:00:00Z","permissions":{"admin":true,"push":true,"pull":true},"has_code":true,"has_issues":true,"internal_tracker":{"enable_time_tracker":true,"allow_only_contributors_to_track_time":true,"enable_issue_dependencies":true},"has_wiki":true,"has_pull_requests":true,"has_projects":true,"projects_mode":"all","has_releases":true,"has_packages":true,"has_actions":false,"ignore_whitespace_conflicts":false,"allow_merge_commits":true,"allow_rebase":true,"allow_rebase_explicit":true,"allow_squash_merge":true,"allow_fast_forward_only_merge":true,"allow_rebase_update":true,"allow_manual_merge":false,"autodetect_manual_merge":false,"default_delete_branch_after_merge":false,"default_merge_style":"merge","default_allow_maintainer_edit":false,"avatar_url":"","internal":false,"mirror_interval":"","object_format_name":"sha1","mirror_updated":"0001-01-01T00:00:00Z","topics":[],"licenses":[]}},"merge_base":"e052d780585370518c46c0f3d3d0fb901b1a081e","due_date":null,"created_at":"2026-12-25T20:59:35Z","updated_at":"2026-12-25T20:59:37Z","closed_at":null,"pin_order":0}

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://api.github.localhost/repos/o/r/pulls/2
  response:
    body:
      string: '{"id":1,"url":"http://github.localhost/o/r/pulls/2","number":2,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"title":"Cassette","body":"Details.","labels":[],"milestone":null,"assignee":null,"assignees":[],"requested_reviewers":[{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@noreply.github.localhost","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"}],"requested_reviewers_teams":[],"state":"open","draft":false,"is_locked":false,"comments":0,"review_comments":1,"additions":1,"deletions":0,"changed_files":1,"html_url":"http://github.localhost/o/r/pulls/2","diff_url":"http://github.localhost/o/r/pulls/2.diff","patch_url":"http://github.localhost/o/r/pulls/2.patch","mergeable":true,"merged":false,"merged_at":null,"merge_commit_sha":null,"merged_by":null,"allow_maintainer_edit":false,"base":{"label":"main","ref":"main","sha":"e052d780585370518c46c0f3d3d0fb901b1a081e","repo_id":1,"repo":{"id":1,"owner":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"name":"r","full_name":"o/r","description":"","empty":false,"private":false,"fork":false,"template":false,"mirror":false,"size":25,"language":"","languages_url":"http://github.localhost/api/v1/repos/o/r/languages","html_url":"http://github.localhost/o/r","url":"http://github.localhost/api/v1/repos/o/r","link":"","ssh_url":"nobody@github.localhost:o/r.git","clone_url":"http://github.localhost/o/r.git","original_url":"","website":"","stars_count":0,"forks_count":0,"watchers_count":1,"open_issues_count":1,"open_pr_counter":1,"release_counter":0,"default_branch":"main","archived":false,"created_at":"2026-12-25T20:59:24Z","updated_at":"2026-12-25T20:59:29Z","archived_at":"1970-01-01T00:00:00Z","permissions":{"admin":true,"push":true,"pull":true},"has_code":true,"has_issues":true,"internal_tracker":{"enable_time_tracker":true,"allow_only_contributors_to_track_time":true,"enable_issue_dependencies":true},"has_wiki":true,"has_pull_requests":true,"has_projects":true,"projects_mode":"all","has_releases":true,"has_packages":true,"has_actions":false,"ignore_whitespace_conflicts":false,"allow_merge_commits":true,"allow_rebase":true,"allow_rebase_explicit":true,"allow_squash_merge":true,"allow_fast_forward_only_merge":true,"allow_rebase_update":true,"allow_manual_merge":false,"autodetect_manual_merge":false,"default_delete_branch_after_merge":false,"default_merge_style":"merge","default_allow_maintainer_edit":false,"avatar_url":"","internal":false,"mirror_interval":"","object_format_name":"sha1","mirror_updated":"0001-01-01T00:00:00Z","topics":[],"licenses":[]}},"head":{"label":"topic","ref":"topic","sha":"8e038b67b6ebfebbbda078483a898e1c8902d9af","repo_id":1,"repo":{"id":1,"owner":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"0001-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":false,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"name":"r","full_name":"o/r","description":"","empty":false,"private":false,"fork":false,"template":false,"mirror":false,"size":25,"language":"","languages_url":"http://github.localhost/api/v1/repos/o/r/languages","html_url":"http://github.localhost/o/r","url":"http://github.localhost/api/v1/repos/o/r","link":"","ssh_url":"nobody@github.localhost:o/r.git","clone_url":"http://github.localhost/o/r.git","original_url":"","website":"","stars_count":0,"forks_count":0,"watchers_count":1,"open_issues_count":1,"open_pr_counter":1,"release_counter":0,"default_branch":"main","archived":false,"created_at":"2026-12-25T20:59:24Z","updated_at":"2026-12-25T20:59:29Z","archived_at":"1970-01-01T00:00:00Z","permissions":{"admin":true,"push":true,"pull":true},"has_code":true,"has_issues":true,"internal_tracker":{"enable_time_tracker":true,"allow_only_contributors_to_track_time":true,"enable_issue_dependencies":true},"has_wiki":true,"has_pull_requests":true,"has_projects":true,"projects_mode":"all","has_releases":true,"has_packages":true,"has_actions":false,"ignore_whitespace_conflicts":false,"allow_merge_commits":true,"allow_rebase":true,"allow_rebase_explicit":true,"allow_squash_merge":true,"allow_fast_forward_only_merge":true,"allow_rebase_update":true,"allow_manual_merge":false,"autodetect_manual_merge":false,"default_delete_branch_after_merge":false,"default_merge_style":"merge","default_allow_maintainer_edit":false,"avatar_url":"","internal":false,"mirror_interval":"","object_format_name":"sha1","mirror_updated":"0001-01-01T00:00:00Z","topics":[],"licenses":[]}},"merge_base":"e052d780585370518c46c0f3d3d0fb901b1a081e","due_date":null,"created_at":"2026-12-25T20:59:35Z","updated_at":"2026-12-25T20:59:37Z","closed_at":null,"pin_order":0}

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/pulls/2/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"team":null,"state":"COMMENT","body":"Fine.","commit_id":"8e038b67b6ebfebbbda078483a898e1c8902d9af","stale":false,"official":false,"dismissed":false,"comments_count":0,"submitted_at":"2026-12-25T20:59:37Z","updated_at":"2026-12-25T20:59:37Z","html_url":"http://github.localhost/o/r/pulls/2#issuecomment-3","pull_request_url":"http://github.localhost/o/r/pulls/2"}]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://api.github.localhost/repos/o/r/pulls/2/reviews?page=1&per_page=100
  response:
    body:
      string: '[{"id":1,"user":{"id":1,"login":"o","login_name":"","source_id":0,"full_name":"","email":"o@example.test","avatar_url":"http://github.localhost/avatars/2a4b76e4a428d7185a1b2954c4625bc1","html_url":"http://github.localhost/o","language":"","is_admin":false,"last_login":"1970-01-01T00:00:00Z","created":"2026-12-25T20:59:18Z","restricted":false,"active":true,"prohibit_login":false,"location":"","website":"","description":"","visibility":"public","followers_count":0,"following_count":0,"starred_repos_count":0,"username":"o"},"team":null,"state":"COMMENT","body":"Fine.","commit_id":"8e038b67b6ebfebbbda078483a898e1c8902d9af","stale":false,"official":false,"dismissed":false,"comments_count":0,"submitted_at":"2026-12-25T20:59:37Z","updated_at":"2026-12-25T20:59:37Z","html_url":"http://github.localhost/o/r/pulls/2#issuecomment-3","pull_request_url":"http://github.localhost/o/r/pulls/2"}]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://127.0.0.1:37679/api/v1/repos/o/r/issues/2/comments?page=1&per_page=100
  response:
    body:
      string: '[]

        '
    headers:
      Content-Type:
      - application/json;charset=utf-8
      Date:
      - Fri, 25 Dec 2026 20:59:38 GMT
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
    uri: http://api.github.localhost/repos/o/r/issues/2/comments?page=1&per_page=100
  response:
    body:
      string: '[]

        '
    headers:
      content-type:
      - application/json;charset=utf-8
      date:
      - Fri, 25 Dec 2026 20:59:38 GMT
    status:
      code: 200
      message: OK
version: 1
