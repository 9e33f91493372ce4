"""Perfetto's own protos and trace processor, for reading what cuflame exports."""

from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import ROOT, TESTS, cuflame, execute, need, need_program

PERFETTO_UI = ROOT / ".tools/perfetto"


def export(*arguments):
    return cuflame("export", *arguments, "--format", "perfetto", text=False, errors=None).stdout


def read_packets(data):
    """The slices, the arrows between them, and each counter's values, with tracks by their names."""
    need("perfetto")
    from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

    trace = Trace.FromString(data)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size
    tracks, texts, begun = {}, {}, {}
    slices, counters, flows = [], defaultdict(list), defaultdict(list)
    for packet in trace.packet:
        track, event = packet.track_descriptor, packet.track_event
        tracks[track.uuid] = track.name or track.thread.thread_name or track.process.process_name
        for kind, entries in packet.interned_data.ListFields():
            texts |= {(kind.name, each.iid): each.ListFields()[-1][1] for each in entries}
        if event.type in (TrackEvent.TYPE_SLICE_BEGIN, TrackEvent.TYPE_INSTANT):
            details = {
                texts["debug_annotation_names", each.name_iid]: (
                    texts["debug_annotation_string_values", each.string_value_iid].decode()
                    if each.string_value_iid
                    else each.int_value
                )
                for each in event.debug_annotations
            }
            name, where = texts["event_names", event.name_iid], tracks[event.track_uuid]
            slices.append(SimpleNamespace(name=name, track=where, start=packet.timestamp, details=details))
            begun[event.track_uuid] = slices[-1]
            for flow in [*event.flow_ids, *event.terminating_flow_ids]:
                flows[flow].append(name)
        elif event.type == TrackEvent.TYPE_SLICE_END:
            ended = begun.pop(event.track_uuid)
            ended.duration = packet.timestamp - ended.start
        elif event.type == TrackEvent.TYPE_COUNTER:
            counters[tracks[event.track_uuid]].append(event.double_counter_value)
    return SimpleNamespace(slices=slices, arrows=sorted(map(tuple, flows.values())), counters=dict(counters))


def rpc_stream_class():
    """From the package's descriptor alone, since its TraceProcessor would download a program."""
    need("perfetto")
    import perfetto
    from google.protobuf import descriptor_pb2, message_factory

    described = (Path(perfetto.__file__).parent / "trace_processor/trace_processor.descriptor").read_bytes()
    files = descriptor_pb2.FileDescriptorSet.FromString(described).file
    return message_factory.GetMessages(files)["perfetto.protos.TraceProcessorRpcStream"]


def rows_of(results):
    assert not results[0].error, results[0].error
    cells = []
    for batch in (batch for result in results for batch in result.batch):
        values = {
            batch.CELL_VARINT: iter(batch.varint_cells),
            batch.CELL_FLOAT64: iter(batch.float64_cells),
            batch.CELL_STRING: iter(batch.string_cells.split("\0")),
        }
        cells += [None if kind == batch.CELL_NULL else next(values[kind]) for kind in batch.cells]
    return list(zip(*[iter(cells)] * len(results[0].column_names), strict=True))


def query(data, *statements):
    """The rows of each SQL statement. The trace processor must have had nothing to complain of."""
    if not PERFETTO_UI.exists():
        pytest.skip("needs the Perfetto that ./dev test --full installs")
    stream = rpc_stream_class()
    requests = stream()
    requests.msg.add(request="TPM_APPEND_TRACE_DATA", append_trace_data=data)
    requests.msg.add(request="TPM_FINALIZE_TRACE_DATA")
    for sql in ["select name, value from stats where severity != 'info' and value > 0", *statements]:
        requests.msg.add(request="TPM_QUERY_STREAMING", query_args={"sql_query": sql})
    command = [need_program("node"), TESTS / "trace_processor.mjs", PERFETTO_UI]
    output = execute(command, input=requests.SerializeToString(), text=False, errors=None).stdout
    answers = [[]]
    for reply in stream.FromString(output).msg:
        assert reply.fatal_error + reply.append_result.error == ""
        if reply.HasField("query_result"):
            answers[-1].append(reply.query_result)
            if reply.query_result.batch[-1].is_last_batch:
                answers.append([])
    complaints, *rows = map(rows_of, answers[:-1])
    assert complaints == []
    return rows
