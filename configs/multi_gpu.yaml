# accelerate launch --config_file configs/multi_gpu.yaml train_hf.py ...
# On several machines, add to each one's command:
#   --num_machines M --num_processes ALL_GPUS --machine_rank R --main_process_ip ADDRESS_OF_RANK_0
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_processes: 4
num_machines: 1
machine_rank: 0
main_process_port: 29500
rdzv_backend: static
same_network: true
mixed_precision: "no"  # train_hf.py's --bf16 or --fp16 switches it on
use_cpu: false
