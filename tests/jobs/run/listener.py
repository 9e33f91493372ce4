import signal
import sys

number = int(sys.argv[1])
signal.pthread_sigmask(signal.SIG_BLOCK, [number])
print("ready", flush=True)
signal.sigwait([number])
print("twice" if signal.sigtimedwait([number], 1) else "once")
sys.exit(9)
