"""Reviews a change on a fleet, through stubs generated as docs/fleet/grpc.md shows.

The token comes from REVIEWFLEET_TOKEN. The exit code is 0 for the verdict ship, 1 for any other, and 2 if a call fails.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import grpc
from reviewfleet.v1 import report_pb2, service_pb2, submission_pb2
from reviewfleet.v1.service_pb2_grpc import ReviewServiceStub

STATUSES = {"pass": report_pb2.AXIS_STATUS_PASS, "fail": report_pb2.AXIS_STATUS_FAIL}


class Client:
    def __init__(self, channel: grpc.Channel, token: str) -> None:
        self.stub = ReviewServiceStub(channel)
        self.metadata = (("authorization", f"Bearer {token}"),)

    def submit(self, submission: submission_pb2.Submission) -> str:
        request = service_pb2.SubmitReviewRequest(submission=submission)
        return self.stub.SubmitReview(request, metadata=self.metadata).review_id

    def watch(self, review_id: str) -> None:
        request = service_pb2.WatchReviewRequest(review_id=review_id)
        for event in self.stub.WatchReview(request, metadata=self.metadata):
            print(f"{event.jobs_done} of {event.jobs} jobs", file=sys.stderr)

    def findings(self, review_id: str) -> Iterator[report_pb2.Finding]:
        request = service_pb2.ListFindingsRequest(review_id=review_id)
        while True:
            page = self.stub.ListFindings(request, metadata=self.metadata)
            yield from page.findings
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def report(self, review_id: str) -> report_pb2.Report:
        request = service_pb2.GetReviewRequest(review_id=review_id)
        return self.stub.GetReview(request, metadata=self.metadata).review

    def record(self, report: report_pb2.Report, axis: str, status: str) -> None:
        request = service_pb2.RecordAxisRequest(
            repository=report.repository, commit=report.head, axis=axis, status=STATUSES[status]
        )
        self.stub.RecordAxis(request, metadata=self.metadata)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", help="the coordinator's HOST:PORT")
    change = parser.add_mutually_exclusive_group(required=True)
    change.add_argument("--range", nargs=3, metavar=("REPOSITORY", "BASE", "HEAD"))
    change.add_argument("--patch", type=Path, metavar="FILE")
    parser.add_argument("--record", nargs=2, metavar=("AXIS", "STATUS"), help="a result for the head of the range")
    arguments = parser.parse_args()
    if arguments.record and (arguments.patch or arguments.record[1] not in STATUSES):
        parser.error("--record needs --range, and the status pass or fail")
    return arguments


def submission_of(arguments: argparse.Namespace) -> submission_pb2.Submission:
    if arguments.patch:
        return submission_pb2.Submission(patch=arguments.patch.read_bytes())
    repository, base, head = arguments.range
    return submission_pb2.Submission(range=submission_pb2.GitRange(repository=repository, base=base, head=head))


def review(client: Client, arguments: argparse.Namespace) -> int:
    review_id = client.submit(submission_of(arguments))
    if arguments.record:
        client.record(client.report(review_id), *arguments.record)
    client.watch(review_id)
    for finding in client.findings(review_id):
        is_live = finding.status in (report_pb2.FINDING_STATUS_OPEN, report_pb2.FINDING_STATUS_CONFIRMED)
        if is_live and not finding.duplicate_of:
            # repr escapes whatever the change or a model has put into these.
            print(report_pb2.Priority.Name(finding.priority), repr(finding.path), finding.line, repr(finding.title))
    report = client.report(review_id)
    print(report_pb2.Verdict.Name(report.verdict), list(report.reasons))
    return 0 if report.verdict == report_pb2.VERDICT_SHIP else 1


def main() -> int:
    arguments = parse_arguments()
    # Behind a TLS proxy: grpc.secure_channel(arguments.address, grpc.ssl_channel_credentials())
    with grpc.insecure_channel(arguments.address) as channel:
        try:
            return review(Client(channel, os.environ.get("REVIEWFLEET_TOKEN", "")), arguments)
        except grpc.RpcError as error:
            print(f"error: {error.code().name}: {error.details()!r}", file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
