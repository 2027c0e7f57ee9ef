# Copy this job into .gitlab-ci.yml. docs/repository/ci.md lists the variables that it needs.
reviewfleet:
  image: rust:1
  needs: []
  rules:
    # A fork's pipeline has neither the model's key nor the token.
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  # A new push waits for the running review, so that it starts from what that one has paid for.
  resource_group: reviewfleet-$CI_MERGE_REQUEST_IID
  # The build, the review's --timeout, and the calls that are in flight then.
  timeout: 60m
  variables:
    GIT_DEPTH: "0"
    PULL_REQUEST: $CI_MERGE_REQUEST_PROJECT_URL/-/merge_requests/$CI_MERGE_REQUEST_IID
    REVIEWFLEET_STATE_DIR: $CI_PROJECT_DIR/.reviewfleet-ci/state
  cache:
    - key: reviewfleet-binary-$REVIEWER_GIT_COMMIT
      paths: [.reviewfleet-ci/bin]
      when: always
    - key: reviewfleet-state-$CI_MERGE_REQUEST_IID
      paths: [.reviewfleet-ci/state]
      when: always
  before_script:
    - apt-get update -qq && apt-get install -qq jq
    - export PATH="$CI_PROJECT_DIR/.reviewfleet-ci/bin:$PATH"
    # Outside the checkout, whose rust-toolchain.toml would choose the compiler.
    - |
      command -v reviewfleet || (cd / && cargo install --locked --root "$CI_PROJECT_DIR/.reviewfleet-ci" \
        --git "${REVIEWER_GIT_URL:?}" --rev "${REVIEWER_GIT_COMMIT:?}" reviewfleet)
  script:
    - |
      code=0
      reviewfleet review --pr "$PULL_REQUEST" --max-cost 5 --timeout 20m --format json >review.json || code=$?
      case $code in
        0) ;;
        1) echo "Findings or a gate hold this change. See the review on the merge request." ;;
        3) echo "The review is incomplete. Its summary says why, and a retry resumes it." ;;
        *) exit "$code" ;;
      esac
      id=$(jq -r .id review.json)
      # show repeats the review's exit code.
      reviewfleet show "$id" --format gitlab >code-quality.json || [ $? -ne 2 ]
      reviewfleet publish "$id" --yes
      exit "$code"
  artifacts:
    when: always
    paths: [review.json]
    reports:
      codequality: code-quality.json
