from_system espeak-ng espeak-ng
