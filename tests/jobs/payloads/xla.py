import gpu
from payloads import nvtx, push, within

CALLER = "\n/job.py:90:4[&lt;module&gt;]\n/job.py:80:8[main]\n"
MODEL = (
    "\n- /job.py:30:8[step]\n-- /job.py:20:4[step.&lt;locals&gt;.loss_of]\n--- /job.py:10:4[Model.__call__]"
)
# A cast bears the name of the product that it reads.
FUSED = f"""{MODEL}
---- /site-packages/flax/linear.py:7:2[Dense.__call__] jvp(Model)/Block_1/Dense_0/dot_general
-- /job.py:21:4[step.&lt;locals&gt;.loss_of] jvp()/exp
-- /job.py:21:4[step.&lt;locals&gt;.loss_of] jvp()/sub
-- /job.py:22:4[step.&lt;locals&gt;.loss_of] transpose(jvp())/mul
"""


def module(name, common=CALLER):
    return within(b"TSL", f"XlaModule:#hlo_module={name},program_id=7#", {"Common source locations": common})


def thunk(name, operation, locations, own_name=""):
    metadata = own_name and f', metadata={{op_name="{own_name}" stack_frame_id=2}}'
    fields = {
        "HLO": f"fusion = f32[4] fusion(x){metadata}",
        "Source locations": locations,
        "Called HLO": "\nfused {\n}",
    }
    return within(b"TSL", f"Thunk:#{name and f'name={name},'}hlo_op={operation},unique_hlo_op_id=3#", fields)


def run(kernel, *described, stream=None):
    with thunk(*described):
        gpu.driver.cuLaunchKernel(*gpu.launch_arguments(1, stream, kernel))


def in_graph():
    run(b"in_graph", "jit(step)/jvp(Model)/head/dot_general", "gemm.1", MODEL + "\n", stream=stream)
    run(b"no_source", "", "copy.1", "\n", stream=stream)


gpu.attach()
for number in range(5000):
    word = str(number).translate(str.maketrans("0123456789", "abcdefghij"))
    nvtx.push_registered(b"TSL", f"XlaPass:#name={word},module=jit_step#".encode())
    nvtx.pop_in(b"TSL")
    nvtx.register_string(b"TSL", f"%{word} = f32[] add(%a, %b), {'x' * 1000}".encode())
stream = gpu.new_stream()
nvtx.push(b"mine")
with module("jit_step"):
    run(b"fused", "jit(step)", "fusion.1", FUSED, "jit(step)/jvp(Model)/Block_1/Dense_0/dot_general")
    run(b"softmax", "jit(step)", "fusion.2", FUSED, "jit(step)/transpose(jvp())/mul")
    run(b"nameless", "jit(step)", "fusion.3", FUSED)
    run(
        b"gradient",
        "jit(step)/transpose(jvp(Model))/Block_1/...qd,...kd-&gt;...qk/mul",
        "mul.2",
        MODEL + "\n",
    )
    run(
        b"again",
        "jit(step)/transpose(jvp(Model))/checkpoint/rematted_computation/Block_1/exp",
        "e",
        MODEL + "\n",
    )
    run(
        b"update",
        "jit(step)/add",
        "add.3",
        "\n- /job.py:32:1[step]\n-- /site-packages/optax/_src/a.py:5[f]\n",
    )
    run(b"damaged", "jit(step)/add", "add.4", "\n---- \n- :[\n-\n")
    with thunk("", "command_buffer", FUSED):
        gpu.replay(gpu.capture(stream, in_graph), stream)
with module("jit_multiply", ""):
    run(
        b"eager",
        "jit(multiply)/mul",
        "mul",
        "\n- /job.py:90:4[&lt;module&gt;]\n-- /job.py:70:1[first_caller]\n",
    )
for call, *arguments in (  # at one line, as when XLA makes them
    (push, b"TSL", "XlaModule:#hlo_module=jit_step#", {}),
    (push, b"TSL", "Thunk:#name=jit(step)/Model/add,hlo_op=add#", {"Source locations": MODEL + "\n"}),
    (gpu.driver.cuLaunchKernel, *gpu.launch_arguments(0, None, b"at_once")),
    (nvtx.pop_in, b"TSL"),
    (nvtx.pop_in, b"TSL"),
):
    call(*arguments)
nvtx.pop()
gpu.synchronise()
