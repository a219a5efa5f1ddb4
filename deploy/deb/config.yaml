# The config of the paws service. Run "sudo -u paws paws setup" to fill it in,
# and "sudo systemctl reload paws" after a change. Keys may go in /etc/paws/.env.
data_dir: /var/lib/paws/data
